"""Maven and Gradle builds, with their modules."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from kodine.tools.shell.runners.base import ReportingRunner, Runner, Suite
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.enclosing import name_of, nodes_around, text_of
from kodine.tools.shell.runners.jvm_reports import SUFFIXES, BuildReports
from kodine.tools.shell.runners.tally import Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree, has
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program

_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_GRADLE_FILES = ("build.gradle", "build.gradle.kts", *_GRADLE_SETTINGS)
MANIFESTS = ("pom.xml", *_GRADLE_FILES)
_LENIENT = "allprojects { tasks.withType(Test) { filter.failOnNoMatchingTests = false } }"
_TEST_CLASS = re.compile(r"Test\w*|\w*(Tests?|TestCase|Spec)")


class JvmSuite(Suite):
    """One module of a build, or its root."""

    suffixes = SUFFIXES

    def is_test_file(self, file: Path) -> bool:
        return "/src/main/" not in file.as_posix()[len(self.folder.as_posix()) :]

    def test_at(self, target: Target) -> Target | None:
        assert target.path is not None and target.line is not None
        nodes = nodes_around(self.tree, target.path, target.line)
        classes = [name_of(node) for node in nodes if node.type == "class_declaration"]
        methods = [n for n in nodes if n.type in ("method_declaration", "function_declaration")]
        if not (classes and methods):
            return None
        method, head = name_of(methods[0]).strip("`"), text_of(methods[0]).partition("{")[0]
        if not (method.startswith("test") or re.search(r"@[\w.]*(Test|Theory)", head)):
            return None
        owner = "$".join([self._class_in(target.path), *classes[1:]])
        return replace(target, name=f"{owner}.{method}")

    def tests_of(self, target: Target) -> list[tuple[str, str]]:
        """The classes that a target selects, each with a method or with an empty string."""
        if target.path and target.is_folder:
            files = filter(self.is_test_file, self.tree.files(target.path, *SUFFIXES))
            named = [self._class_in(file) for file in files if _TEST_CLASS.fullmatch(file.stem)]
            return [(name, "") for name in named or [self._class_in(target.path)]]
        own = self._class_in(target.path) if target.path else ""
        if own and not target.name.startswith(own):
            return [(own, re.split(r"[.#]|::", target.name)[-1])]
        # The arguments in a printed name select nothing, and nor does the number of a case.
        name = re.sub(r"[({].*|\[(?!\d+\]$).*", "", target.name) or target.name
        member = re.fullmatch(r"((?:[\w$]+\.)*[A-Z][\w$]*)(?:\.|::|#)(.+)", name)
        is_class = member and member[2][:1].isupper() and "#" not in name and "." not in member[1]
        return [(member[1], member[2])] if member and not is_class else [(name, "")]

    def program(self, cwd: Path, wrapper: str, installed: str) -> list[str]:
        """The words that start the nearest wrapper script, or else the installed program."""
        for path in (up / wrapper for up in self.tree.folders_up(cwd)):
            # On Windows this finds `gradlew.bat` or `mvnw.cmd`, which the bare name then starts.
            is_program = find_program(path.as_posix()) is not None
            if is_program or (path.is_file() and find_program("sh", self.tree.search_path)):
                relative = pathnames.relpath(path, cwd)
                relative = relative if "/" in relative else f"./{relative}"
                shell = "bash" if "bash" in self.tree.text(path).partition("\n")[0] else "sh"
                return [relative] if is_program else [shell, relative]
        return [installed]

    def _class_in(self, file: Path) -> str:
        package = re.search(r"^\s*package\s+([\w.]+)", self.tree.text(file), re.MULTILINE)
        return f"{package[1]}.{file.stem}" if package else file.stem


class Maven(JvmSuite):
    system = "Maven"

    @cached_property
    def reactor_root(self) -> Path:
        """The outermost project that lists this one as a module, directly or through others."""
        root = self.folder
        for up in self.tree.folders_up(self.folder)[1:]:
            # The modules of a profile are built only when that profile is on.
            pom = self.tree.text(up / "pom.xml")
            pom = re.sub(r"(?s)<!--.*?-->|<profiles>.*?</profiles>", "", pom)
            modules = re.findall(r"<(?:module|subproject)>\s*(.+?)(?:/pom\.xml)?\s*</", pom)
            if root.as_posix() in (pathnames.normpath(up / module) for module in modules):
                root = up
        return root

    def covers(self, other: Suite) -> bool:
        return isinstance(other, Maven) and other is not self and other.reactor_root == self.folder

    def run_all(self) -> list[Runner]:
        if self.reactor_root == self.folder:
            return [self._runner([], [])]
        return self.run([Target(self.folder.name, self.folder)])

    def includes(self, other: Suite) -> bool:
        is_below = self.reactor_root != self.folder and self.folder in other.folder.parents
        return is_below and isinstance(other, Maven) and other.reactor_root == self.reactor_root

    def has_tests(self, owned: Sequence[Path]) -> bool:
        return bool(owned) or self.reactor_root == self.folder

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        return [self._runner(batch, self._selection(batch)) for batch in _batches(targets)]

    def _selection(self, targets: list[Target]) -> list[str]:
        tests = (test for target in targets for test in self.tests_of(target))
        selection = [f"-Dtest={','.join('#'.join(filter(None, test)) for test in tests)}"]
        if self.reactor_root != self.folder:
            # Only a build from the root finds the modules that this one depends on.
            selection += ["-pl", pathnames.relpath(self.folder, self.reactor_root), "-am"]
        elif targets[0].path and self._has_modules:
            selection.append("--non-recursive")
        # A module with no match must not stop the others. If none has one, no test is counted.
        return [*selection, "-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]

    @property
    def _has_modules(self) -> bool:
        return (
            re.search("<(module|subproject)>", self.tree.text(self.folder / "pom.xml")) is not None
        )

    def _runner(self, targets: list[Target], selection: list[str]) -> Runner:
        program = self.program(self.reactor_root, "mvnw", "mvn")
        goes_on = ["--fail-at-end"] * (self._has_modules or self.reactor_root != self.folder)
        runner = MavenRun(self, shlex.join([*program, "test", "-B", *goes_on, *selection]), targets)
        runner.cwd = self.reactor_root
        runner.spellings = (" ".join(["mvn", "test", *selection[:1]]),)
        return runner


class Gradle(JvmSuite):
    system = "Gradle"

    def covers(self, other: Suite) -> bool:
        """A folder with settings of its own is another build, and so is `buildSrc`."""
        if not isinstance(other, Gradle) or self.folder not in other.folder.parents:
            return False
        folders = self.tree.folders_up(other.folder)
        root = next((up for up in folders if has(up, *_GRADLE_SETTINGS)), None)
        if root is None or not self.folder.is_relative_to(root) or other.folder.name == "buildSrc":
            return False
        settings = "".join(self.tree.text(root / name) for name in _GRADLE_SETTINGS)
        is_computed = re.search(r"\$|\beach|forEach|\bfor\b", settings)
        return is_computed is not None or other.folder.name in settings

    def run_all(self) -> list[Runner]:
        return [self._runner(self.folder, [])]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        modules: dict[Path, list[Target]] = {}
        for target in targets:
            modules.setdefault(self._module_of(target), []).append(target)
        return [self._runner(up, batch) for up, own in modules.items() for batch in _batches(own)]

    def _module_of(self, target: Target) -> Path:
        """A subproject needs no build file, so it is the folder that holds `src`."""
        folders = self.tree.folders_up(target.path) if target.path else []
        below = (up for up in folders if self.folder in up.parents)
        return next((up for up in below if (up / "src/test").is_dir()), self.folder)

    def _runner(self, cwd: Path, targets: list[Target]) -> Runner:
        selection: list[str] = []
        for owner, method in (test for target in targets for test in self.tests_of(target)):
            name = ".".join(filter(None, [owner, method]))
            # Before 4.7, Gradle does not find a class by its simple name.
            is_simple = name[:1].isupper() and not targets[0].path
            selection += ["--tests", name, *["--tests", f"*.{name}"] * is_simple]
        # A task's bare name runs it in every project below the folder too.
        is_root_only = targets and targets[0].path and has(cwd, *_GRADLE_SETTINGS)
        is_root_only = is_root_only and (cwd / "src") in (targets[0].path or cwd).parents
        tasks = [":cleanTest", ":test"] if is_root_only else ["cleanTest", "test"]
        # Tests that are up to date or cached would write no report, and a daemon would outlive us.
        options = ("--continue", "--no-build-cache", "--no-daemon", "--console=plain")
        program = self.program(cwd, "gradlew", "gradle")
        runner = GradleRun(self, shlex.join([*program, *tasks, *selection, *options]), targets)
        runner.cwd = cwd
        usual = ("./gradlew", "./gradlew.bat", "gradlew.bat", "gradle")
        runner.spellings = tuple(" ".join([name, "test", *selection[:2]]) for name in usual)
        return runner


class JvmRun(ReportingRunner):
    def prepare(self, reports: Path) -> str:
        self._reports = BuildReports(self.cwd)
        return self.command

    def tally(self, reports: Path, console: str) -> Tally:
        tally = self._reports.tally()
        if not (tally.is_counted or tally.errors):
            tally = read_console(console)
        if not tally.is_counted and re.search("BUILD SUCCESS|No tests found for given", console):
            tally.count()
        return tally

    def reached(self, target: Target, tally: Tally) -> bool:
        """Reports name classes, whose files may be anywhere."""
        assert isinstance(self.suite, JvmSuite)
        classes = tuple(owner + end for owner, _ in self.suite.tests_of(target) for end in ".$")
        return super().reached(target, tally) or any(n.startswith(classes) for _, n in tally.ran)


class MavenRun(JvmRun):
    _skipped: Sequence[str] = ()

    def tally(self, reports: Path, console: str) -> Tally:
        self._skipped = re.findall(r"^\[INFO\] (\S.*?) \.* ?SKIPPED$", console, re.MULTILINE)
        return super().tally(reports, console)

    def notes(self, tally: Tally) -> list[str]:
        named = ", ".join(self._skipped)
        return [f"Tests in {named} were not run, since a module that they need failed."] * bool(
            named
        )


class GradleRun(JvmRun):
    def prepare(self, reports: Path) -> str:
        line = super().prepare(reports)
        if not self.targets:
            return line
        # Otherwise each subproject that lacks the target fails the build.
        (script := reports / "lenient.gradle").write_text(_LENIENT)
        return f"{line} --init-script {shlex.quote(script.as_posix())}"


def detect_gradle(tree: Tree, folder: Path) -> Suite | None:
    return Gradle(tree, folder) if has(folder, *_GRADLE_FILES) else None


def detect_maven(tree: Tree, folder: Path) -> Suite | None:
    return Maven(tree, folder) if has(folder, "pom.xml") else None


def _batches(targets: Sequence[Target]) -> list[list[Target]]:
    """Files and folders share a run. A name has its own, whose counts show that it exists."""
    paths = [target for target in targets if not target.name]
    return [paths] * bool(paths) + [[target] for target in targets if target.name]
