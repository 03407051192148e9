"""Go modules and workspaces. The events of `go test` are counted, and shown as plain text."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kodine.tools.shell.runners.base import ReportingRunner, Runner, Suite, with_fallbacks
from kodine.tools.shell.runners.console import for_matching, lines
from kodine.tools.shell.runners.enclosing import name_of, nodes_around, text_of
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.tools.shell.runners.targets import Target, escaped, is_meant_as_pattern
from kodine.tools.shell.runners.tree import Tree, has
from kodine.workspace.system import pathnames

_MAX_EVENT_BYTES = 1 << 20
_KEPT_CHARACTERS = 4000
_TEST_NAME = re.compile(r"(Test|Example|Fuzz)\w*(/|$)")
_PLACE = re.compile(r"^\s+(?:\S*[/\\])?(\w[\w.-]*_test\.go):(\d+)", re.MULTILINE)


class GoModule(Suite):
    """A module, or the folder of a `go.work` file that lists modules."""

    system = "Go"

    def __init__(self, tree: Tree, folder: Path) -> None:
        super().__init__(tree, folder)
        self.has_own_command = has(folder, "go.mod")
        self.suffixes = (".go",) * self.has_own_command

    def is_test_file(self, file: Path) -> bool:
        return file.name.endswith("_test.go")

    def has_tests(self, owned: Sequence[Path]) -> bool:
        return bool(owned) or has(self.folder, "go.work")

    def includes(self, other: Suite) -> bool:
        text = re.sub(r"//.*", "", self.tree.text(self.folder / "go.work"))
        uses = " ".join(re.findall(r"\buse\s*(\([^)]*\)|.*)", text))
        words = (word.strip('"`') for word in re.findall(r'"[^"]*"|[^\s()]+', uses))
        used = {pathnames.normpath(self.folder / word) for word in words}
        return isinstance(other, GoModule) and other.folder.as_posix() in used

    def run_all(self) -> list[Runner]:
        return [GoTest(self, ["./..."])] * self.has_own_command

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        return [self._run_for(target) for target in targets if self.has_own_command]

    def test_at(self, target: Target) -> Target | None:
        assert target.path is not None and target.line is not None
        nodes = nodes_around(self.tree, target.path, target.line)
        names = [name_of(node) for node in nodes if node.type == "function_declaration"]
        if not (names and _TEST_NAME.match(names[0])):
            return None
        for call in (text_of(node) for node in nodes if node.type == "call_expression"):
            if subtest := re.match(r'\w+\.Run\((?:"([^"\\]*)",)?', call):
                if subtest[1] is None:
                    break
                names.append(subtest[1].replace(" ", "_"))
        return replace(target, name="/".join(names))

    def _run_for(self, target: Target) -> Runner:
        path, name = target.path, target.name
        if path is None:
            is_package = name.endswith("...") or re.match(r"\.\.?/|[\w-]+\.[\w.-]+/", name)
            if is_package:
                is_local = os.path.isdir(self.folder / name.removesuffix("..."))
                local = is_local and not name.startswith((".", "/"))
                return GoTest(self, ["./" * local + name], [target])
            return self._by_name(target, "./...")
        package = self._package(path if target.is_folder else path.parent)
        if name:
            return self._by_name(target, package)
        if target.is_folder:
            return GoTest(self, [f"{package}/..."], [target])
        if not self.is_test_file(path):
            return GoTest(self, [package], [target])
        names = _declared(self.tree, path)
        return GoTest(self, [package], [target], f"^({'|'.join(names)})$")

    def _by_name(self, target: Target, package: str) -> Runner:
        """Go matches each level of a name with a regular expression of its own."""
        name = target.name
        loose = GoTest(
            self, [package], [target], name if is_meant_as_pattern(name) else escaped(name)
        )
        if not _TEST_NAME.match(name):
            return loose
        exact = "/".join(f"^{escaped(level)}$" for level in name.split("/"))
        packages = (self._packages_with(name) if target.path is None else []) or [package]
        return with_fallbacks(GoTest(self, packages, [target], exact), loose)

    def _package(self, folder: Path) -> str:
        return pathnames.join(".", pathnames.relpath(folder, self.folder)).removesuffix("/.")

    def _packages_with(self, name: str) -> list[str]:
        """Those that declare a test, so that the others need not be compiled."""
        files = self.tree.files(self.folder, "_test.go")
        folders = [file.parent for file in files if _declaration(name) in self.tree.text(file)]
        return [self._package(up) for up in dict.fromkeys(folders) if self._holds(up)]

    def _holds(self, folder: Path) -> bool:
        return next(up for up in (folder, *folder.parents) if has(up, "go.mod")) == self.folder


class GoTest(ReportingRunner):
    def __init__(
        self, suite: Suite, packages: list[str], targets: Sequence[Target] = (), pattern: str = ""
    ) -> None:
        selection = [*[f"-run={pattern}"] * bool(pattern), *packages]
        # Inside a workspace, Go refuses a module that the workspace does not list.
        works = (up for up in suite.tree.folders_up(suite.folder) if has(up, "go.work"))
        work = next(works, None)
        alone = ["GOWORK=off"] if work and not GoModule(suite.tree, work).includes(suite) else []
        # A cached result would hide a change to anything that Go does not track.
        super().__init__(
            suite, shlex.join([*alone, "go", "test", "-json", "-count=1", *selection]), targets
        )
        self.spellings = (" ".join(["go", "test", *selection]),)
        self._depth = pattern.count("/")
        self._tally = Tally()
        self._partial = b""
        self._running: dict[tuple[str, str], str] = {}
        """What each unfinished test has printed."""
        self._children: dict[tuple[str, str], bool] = {}
        """For each test with subtests, whether one of them failed."""
        self._ran: dict[str, set[str]] = {}
        """For each package, the tests that passed or failed."""
        manifest = self.tree.text(self.cwd / "go.mod")
        module = re.search(r"^module\s+\"?([^\s\"]+)", manifest, re.MULTILINE)
        self._module = module[1] if module else ""

    def shown(self, chunk: bytes) -> bytes:
        *whole, self._partial = (self._partial + chunk).split(b"\n")
        if len(self._partial) > (_MAX_EVENT_BYTES if chunk else 0):
            whole, self._partial = [*whole, self._partial], b""
        return b"".join(map(self._read_event, whole))

    def tally(self, reports: Path, console: str) -> Tally:
        for key in list(self._running):
            # A panic, os.Exit or the time limit ended these.
            if key not in self._children:
                self._tally.fail(self._failure(key, self._running[key] or "It did not finish."))
        if re.search(r"\[(build|setup) failed\]", console):
            causes = lines(r"\S+\.go:\d+:\d+: .*", for_matching(console))
            self._tally.errors += (cause[0].strip() for cause in causes)
        for package, tests in self._ran.items():
            files = self._folder(package).glob("*_test.go")
            homes = {name: file.as_posix() for file in files for name in _declared(self.tree, file)}
            self._tally.ran += [(homes[top], t) for t in tests if (top := t.split("/")[0]) in homes]
        return self._tally

    def _read_event(self, line: bytes) -> bytes:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            return line + b"\n"
        text = str(event.get("Output", ""))
        if text.startswith("=== "):
            return b""
        self._note(event, text)
        return text.encode(errors="replace")

    def _note(self, event: dict[str, Any], text: str) -> None:
        action, package, test = (str(event.get(k, "")) for k in ("Action", "Package", "Test"))
        key = package, test
        if not test:
            if action in ("pass", "skip"):
                self._tally.count()
        elif action == "run":
            self._running[key] = ""
            self._children.update((up, self._children.get(up, False)) for up in self._above(key))
        elif action == "output" and key in self._running:
            if not text.lstrip().startswith("--- "):
                self._running[key] = (self._running[key] + text)[:_KEPT_CHARACTERS]
        elif action in ("pass", "fail", "skip"):
            printed, child_failed = self._running.pop(key, ""), self._children.pop(key, None)
            if action != "skip":
                self._ran.setdefault(package, set()).add(test)
            if action == "fail":
                self._children.update(dict.fromkeys(self._above(key), True))
                if not child_failed:
                    self._tally.fail(self._failure(key, printed))
            elif child_failed is None and not self._ran_no_subtest(test):
                self._tally.count(passed=action == "pass", skipped=action == "skip")

    def _above(self, key: tuple[str, str]) -> list[tuple[str, str]]:
        parts = key[1].split("/")
        parents = ((key[0], "/".join(parts[:end])) for end in range(1, len(parts)))
        return [parent for parent in parents if parent in self._running]

    def _ran_no_subtest(self, test: str) -> bool:
        """A filter for `TestA/missing` still runs `TestA`, and reports it as passed."""
        return test.count("/") < self._depth

    def _folder(self, package: str) -> Path:
        return self.cwd / package.removeprefix(self._module).strip("/")

    def _failure(self, key: tuple[str, str], printed: str) -> Failure:
        package, name = key
        folder = self._folder(package)
        declaration = _declaration(name)
        files = sorted(folder.glob("*_test.go"))
        home = next((f.as_posix() for f in files if declaration in self.tree.text(f)), None)
        message = printed.partition("\ngoroutine ")[0].strip()
        place = _PLACE.search(printed)
        path, line = (pathnames.join(folder, place[1]), int(place[2])) if place else (None, None)
        return Failure(name, message, path, line, home, declaration)


def _declared(tree: Tree, file: Path) -> list[str]:
    return re.findall(r"^func ((?:Test|Example|Fuzz)\w*)\(", tree.text(file), re.MULTILINE)


def _declaration(name: str) -> str:
    return f"func {name.partition('/')[0]}("


def detect(tree: Tree, folder: Path) -> Suite | None:
    return GoModule(tree, folder) if has(folder, "go.mod", "go.work") else None
