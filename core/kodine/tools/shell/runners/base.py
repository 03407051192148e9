"""What every build system offers: a suite of tests, and the runs that it starts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.tally import Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree
from kodine.workspace.system import pathnames

_MAX_REPORT_BYTES = 200_000_000


class Runner:
    """One run of one command. This base class knows only the command's console output."""

    expects_counts = False
    """Whether a run that reports no counts has gone wrong."""
    may_run_python = True
    trusts_selection = False
    """Whether exit code 0 shows that the target ran, where the output has no counts."""
    prefers_shell = False
    """Whether it may need the programs that Git Bash adds to PATH."""
    is_users_line = False
    """Whether the user wrote the command, for their own shell. Any other is a POSIX line."""

    def __init__(self, suite: "Suite", command: str, targets: Sequence[Target] = ()) -> None:
        self.suite, self.tree, self.cwd = suite, suite.tree, suite.folder
        self.command = command
        """What is judged and shown. It lacks only the options that ask for our report."""
        self.targets = tuple(targets)
        """Empty for a run of the whole suite."""
        self.spellings: tuple[str, ...] = ()
        """Other ways in which a permission rule may write the command."""
        self.fallback: Runner | None = None
        """A looser selection of the same target, which runs only if this one matches no test."""
        self.variables: dict[str, str] = {}
        self.programs: list[Path] = []
        """Folders that go first on PATH."""
        self.python_path: Path | None = None
        """A folder that goes first on PYTHONPATH."""

    def prepare(self, reports: Path) -> str:
        """The line to run. `reports` is a new, empty folder. Blocks."""
        return self.command

    def shown(self, chunk: bytes) -> bytes:
        """The next piece of output, as a reader should see it. An empty one is the last."""
        return chunk

    def tally(self, reports: Path, console: str) -> Tally:
        """What the run did, from its reports and its output. Blocks."""
        return read_console(console)

    def reached(self, target: Target, tally: Tally) -> bool:
        """Whether a test of `target` passed or failed."""
        if len(self.targets) == 1 or target.path is None:
            return bool(tally.passed or tally.failed or tally.failures)
        return target.is_among(tally.ran)

    def notes(self, tally: Tally) -> list[str]:
        """What the caller should know besides the counts, such as tests that were left out."""
        return []

    def searched_folders(self) -> list[Path]:
        """Where it looks for tests: the targets that are folders, or else its own folder."""
        if not self.targets:
            return [self.cwd]
        return [target.path for target in self.targets if target.path and target.is_folder]


class ReportingRunner(Runner):
    """A run that always ends with counts, unless something went wrong."""

    expects_counts = True
    may_run_python = False


class Suite(ABC):
    """The tests that one build system runs for one project folder. Its methods block."""

    system: str
    """The name by which results call it, such as Cargo."""
    suffixes: tuple[str, ...] = ()
    """The endings of its source files."""
    is_opaque = False
    """Whether it is a script that may run anything, in any language."""
    has_own_command = True
    """False for a workspace's root that only lists its members."""

    def __init__(self, tree: Tree, folder: Path) -> None:
        self.tree, self.folder = tree, folder

    @abstractmethod
    def run_all(self) -> list[Runner]:
        """The runs for all of its tests, apart from those of members that `includes`."""

    @abstractmethod
    def run(self, targets: Sequence[Target]) -> list[Runner]:
        """The runs for exactly these targets."""

    def is_test_file(self, file: Path) -> bool:
        """Whether a file with one of its suffixes may hold tests, going by its path."""
        return True

    def has_tests(self, owned: Sequence[Path]) -> bool:
        """Whether it is worth running, given the test files that no nested project claims."""
        return True

    def includes(self, other: "Suite") -> bool:
        """Whether `other` is a member of its workspace that needs a run of its own."""
        return False

    def covers(self, other: "Suite") -> bool:
        """Whether `run_all` runs the tests of `other` too."""
        return False

    def test_at(self, target: Target) -> Target | None:
        """The test whose source holds the target's line."""
        return None

    def relative(self, path: Path) -> str:
        """A path as an argument for a command in its folder, which no program takes for a flag."""
        return argument_for(path, self.folder)


def argument_for(path: Path, cwd: Path) -> str:
    relative = pathnames.relpath(path, cwd)
    return f"./{relative}" if relative.startswith(("-", "@")) else relative


def with_fallbacks(first: Runner, *looser: Runner) -> Runner:
    """Chains the runs, so that each starts only if those before it matched no test."""
    last = first
    for runner in looser:
        if runner.command != last.command:
            last.fallback = runner
            last = runner
    return first


def is_report(path: Path) -> bool:
    """Tests can write here, so a link or a pipe is not followed."""
    if path.is_symlink() or not path.is_file():
        return False
    if (size := path.stat().st_size) > _MAX_REPORT_BYTES:
        raise ToolError(f"The test report {path.name} is over 200 MB. Run fewer tests at once.")
    return size > 0


def read_report(path: Path) -> bytes | None:
    return path.read_bytes() if is_report(path) else None
