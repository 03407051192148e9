"""Cargo packages and workspaces. Stable releases of Cargo report only on the console."""

import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kodine.tools.shell.runners.base import ReportingRunner, Runner, Suite, with_fallbacks
from kodine.tools.shell.runners.console import for_matching, read_cargo
from kodine.tools.shell.runners.enclosing import name_of, nodes_around, text_of
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree, has, matches_glob
from kodine.workspace.system import pathnames

_KINDS = {"tests": "test", "src/bin": "bin", "examples": "example", "benches": "bench"}
_DOCTEST = re.compile(r"(\S+\.rs) - (?:(\S.*) )?\(line (\d+)\)(?: - [a-z ]+)?")
_DOC_FENCE = re.compile(r"^[ \t]*//[/!] *```", re.MULTILINE)
_PATH_DEPENDENCY = re.compile(r"""^[^#\n]*?\bpath\s*=\s*["']([^"'\n]+)""", re.MULTILINE)
_END_OF_A_BINARY = re.compile(r"\nerror: (?:doc)?test failed, to rerun pass `(.*)`")


class Cargo(Suite):
    system = "Cargo"
    suffixes = (".rs",)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return _manifest(self.tree, self.folder)

    @cached_property
    def workspace_root(self) -> Path:
        for up in self.tree.folders_up(self.folder):
            if (workspace := _manifest(self.tree, up).get("workspace")) is not None:
                excluded = (up / str(name) for name in _listed(workspace, "exclude"))
                return self.folder if any(map(self.folder.is_relative_to, excluded)) else up
        return self.folder

    def covers(self, other: Suite) -> bool:
        if not isinstance(other, Cargo) or other is self or other.workspace_root != self.folder:
            return False
        return other.folder in self._members

    @cached_property
    def _members(self) -> set[Path]:
        """The crates that the workspace lists, and those that they depend on by path."""
        patterns = [
            pathnames.normpath(str(p)) for p in _listed(self.manifest.get("workspace"), "members")
        ]
        folders = (file.parent for file in self.tree.files(self.folder, "Cargo.toml"))
        waiting = [
            up for up in folders if any(matches_glob(p, self.relative(up)) for p in patterns)
        ]
        waiting.append(self.folder)
        members = set()
        while waiting:
            if (folder := waiting.pop()) not in members and folder.is_relative_to(self.folder):
                members.add(folder)
                paths = _PATH_DEPENDENCY.findall(self.tree.text(folder / "Cargo.toml"))
                waiting += (Path(pathnames.normpath(folder / path)) for path in paths)
        return members

    def run_all(self) -> list[Runner]:
        return [CargoRun(self, self._all_members(), [], [])]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        return [runner for target in targets for runner in self._runs_for(target)]

    def test_at(self, target: Target) -> Target | None:
        assert target.path is not None and target.line is not None
        names = self._binary_of(target.path)[1]
        for node in nodes_around(self.tree, target.path, target.line):
            while node.type == "attribute_item" and node.next_named_sibling:
                node = node.next_named_sibling
            if node.type == "mod_item":
                names.append(name_of(node))
            elif node.type == "function_item":
                attributes, before = "", node.prev_named_sibling
                while before and before.type in ("attribute_item", "line_comment"):
                    attributes, before = attributes + text_of(before), before.prev_named_sibling
                if re.search(r"#\[(\w+::)*(rs)?test", attributes):
                    return replace(target, name="::".join([*names, name_of(node)]))
        return None

    def crate_roots(self) -> dict[Path, list[str]]:
        """The first file of each test binary, and the options that select that binary."""
        library = self.manifest.get("lib")
        path = library.get("path") if isinstance(library, dict) else None
        roots = {self.folder / str(path or "src/lib.rs"): ["--lib"]}
        roots[self.folder / "src/main.rs"] = ["--bin", self._name] if self._name else ["--bins"]
        for folder, kind in _KINDS.items():
            top = self.folder / folder
            for file in [*sorted(top.glob("*.rs")), *sorted(top.glob("*/main.rs"))]:
                roots[file] = [f"--{kind}", file.stem if file.parent == top else file.parent.name]
            for declared in _listed(self.manifest, kind):
                if isinstance(declared, dict) and {"path", "name"} <= declared.keys():
                    roots[self.folder / str(declared["path"])] = [
                        f"--{kind}",
                        str(declared["name"]),
                    ]
        return {file: options for file, options in roots.items() if file.is_file()}

    @property
    def _name(self) -> str:
        return _package_name(self.manifest)

    def _all_members(self) -> list[str]:
        return ["--workspace"] * ("workspace" in self.manifest)

    def _runs_for(self, target: Target) -> list[Runner]:
        if doctest := _DOCTEST.fullmatch(target.name):
            return [self._doctest(target, doctest)]
        if target.path is None:
            return [self._by_name(target, self._all_members(), target.name)]
        # At a workspace's root, Cargo would otherwise take its default members.
        package = ["-p", self._name] * bool(self._all_members() and self._name)
        roots = self.crate_roots().items()
        below = [word for file, own in roots if target.path in file.parents for word in own]
        if target.is_folder and below:
            return [CargoRun(self, package + below, [], [target])]
        options, modules = self._binary_of(target.path)
        prefix = "".join(f"{module}::" for module in modules)
        if target.name:
            name = target.name if target.name.startswith(prefix) else prefix + target.name
            return [self._by_name(target, package + options, name)]
        filters = [prefix, *self._skips(target.path, prefix)] if prefix else []
        return [CargoRun(self, package + options, filters, [target])]

    def _by_name(self, target: Target, options: list[str], name: str) -> Runner:
        exact = CargoRun(self, options, ["--exact", name], [target])
        return with_fallbacks(exact, CargoRun(self, options, [target.name], [target]))

    def _doctest(self, target: Target, doctest: re.Match[str]) -> Runner:
        """Rustdoc splits filters at spaces, so the file is selected and other lines are skipped."""
        file, _, line = doctest.groups()
        text = self.tree.text(self.workspace_root / file) or self.tree.text(self.folder / file)
        fences = [str(n) for n, own in enumerate(text.split("\n"), 1) if "```" in own]
        skips = [f"--skip={other})" for other in fences if not line.endswith(other)]
        return CargoRun(self, [*self._all_members(), "--doc"], [file, *skips], [target])

    def _binary_of(self, path: Path) -> tuple[list[str], list[str]]:
        """The options for the test binary that a file is compiled into, and its module there."""
        roots = self.crate_roots()
        if path in roots:
            return roots[path], []
        near = [file for file in roots if file.parent in path.parents]
        near.sort(key=lambda file: -len(file.parts))
        for file in near:
            modules = _modules(path, file.parent)
            if modules and re.search(rf"\bmod {re.escape(modules[0])}\b", self.tree.text(file)):
                return roots[file], modules
        return (roots[near[0]], _modules(path, near[0].parent)) if near else ([], [path.stem])

    def _skips(self, path: Path, prefix: str) -> list[str]:
        """A filter matches anywhere in a name: `a::` would select `data::` too."""
        top = path.parents[prefix.count("::") - (path.name != "mod.rs")]
        others = ("".join(f"{m}::" for m in _modules(f, top)) for f in self.tree.files(top, ".rs"))
        return [
            f"--skip={own}" for own in others if own.endswith(prefix) and not own.startswith(prefix)
        ]


class CargoRun(ReportingRunner):
    suite: Cargo

    def __init__(
        self, suite: Cargo, options: list[str], filters: list[str], targets: Sequence[Target]
    ) -> None:
        after = ["--", *filters] if filters else []
        command = shlex.join(["cargo", "test", *options, "--no-fail-fast", *after])
        super().__init__(suite, command, targets)
        self._skips_doctests = "--lib" in options
        chosen = [option for option in options if option != "--workspace"]
        names = [word for word in filters if not word.startswith("--")]
        self.spellings = (" ".join(["cargo", "test", *chosen, *names]),)

    def tally(self, reports: Path, console: str) -> Tally:
        tally = Tally()
        # Cargo names a test binary after its failures, if it has any.
        pieces = _END_OF_A_BINARY.split(for_matching(console))
        for printed, rerun in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
            known = len(tally.failures)
            read_cargo(printed + "\n", tally)
            tally.failures[known:] = (self._located(f, rerun) for f in tally.failures[known:])
        # Two test binaries may each have a test of one name, and only one of them fail.
        passed = re.findall(r"^test (.+?)(?: - should panic)? \.\.\. (?:ok|FAILED)", console, re.M)
        names = {failure.name for failure in tally.failures}
        tally.ran += ((f"binary {n}", name) for n, name in enumerate(passed) if name in names)
        return tally

    def notes(self, tally: Tally) -> list[str]:
        paths = [t.path for t in self.targets if t.path and not t.name and self._skips_doctests]
        files = (f for up in paths for f in (self.tree.files(up, ".rs") if up.is_dir() else [up]))
        if not any(_DOC_FENCE.search(self.tree.text(file)) for file in files):
            return []
        return ["The target's doctests were not run. Give the crate's folder as a target."]

    def _located(self, failure: Failure, rerun: str) -> Failure:
        """Cargo prints paths from the root of the workspace."""
        root = self.suite.workspace_root
        if doctest := _DOCTEST.fullmatch(failure.name):
            return replace(failure, path=pathnames.join(root, doctest[1]), line=int(doctest[3]))
        declaration = f"fn {failure.name.rpartition('::')[2]}("
        path = pathnames.join(root, failure.path) if failure.path else None
        return replace(failure, path=path, file=self._crate_root(rerun), declaration=declaration)

    def _crate_root(self, rerun: str) -> str | None:
        """The file that options such as `-p core --lib` stand for."""
        words, crate = rerun.split(), self.suite
        if words[:1] == ["-p"]:
            manifests = self.tree.files(crate.workspace_root, "Cargo.toml")
            members = (Cargo(self.tree, file.parent) for file in manifests)
            crate = next((m for m in members if [_package_name(m.manifest)] == words[1:2]), crate)
            words = words[2:]
        roots = crate.crate_roots().items()
        return next((file.as_posix() for file, own in roots if own == words), None)


def detect(tree: Tree, folder: Path) -> Suite | None:
    return Cargo(tree, folder) if has(folder, "Cargo.toml") else None


def _manifest(tree: Tree, folder: Path) -> dict[str, Any]:
    """Cargo itself explains what is wrong with a damaged one."""
    try:
        return tomllib.loads(tree.text(folder / "Cargo.toml"))
    except (ValueError, RecursionError):
        return {}


def _package_name(manifest: dict[str, Any]) -> str:
    package = manifest.get("package")
    return str(package.get("name", "")) if isinstance(package, dict) else ""


def _listed(table: object, key: str) -> list[Any]:
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, list) else []


def _modules(path: Path, top: Path) -> list[str]:
    parts = pathnames.relpath(path, top).removesuffix(".rs").split("/")
    return parts[:-1] if parts[-1] == "mod" else parts
