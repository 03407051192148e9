"""Gathers an analysis while a line is walked, without repeats."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from kodine.permissions.shell import variables
from kodine.permissions.shell.descriptors import Descriptors
from kodine.permissions.shell.effects import OtherShell, Touch
from kodine.permissions.shell.findings import Access, Analysis, Command, GitUse, PathUse, Unknown
from kodine.permissions.shell.read_only import is_harmless_variable
from kodine.permissions.shell.systems import Dialect, PathStyle

_NOT_A_FILE = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")
# The path rules would see where these lead for Kodine, and not for the command.
_DEPENDS_ON_THE_PROCESS = re.compile(r"/+(proc/(thread-)?self|dev/(fd|stdin))/")
_MAX_QUOTED_LENGTH = 200


class InnerLine(NamedTuple):
    """A line that is still to be analysed, and the folder on the disk where it starts."""

    text: str
    dialect: Dialect
    folder: str


class Report:
    """Takes paths as the shell spells them, and gives them as Kodine does."""

    def __init__(
        self, is_folder: Callable[[str], bool], style: PathStyle, dialect: Dialect
    ) -> None:
        self.style, self.dialect = style, dialect
        self.inner_lines: dict[InnerLine, None] = {}
        self._is_folder = is_folder
        self._commands: dict[Command, None] = {}
        self._paths: dict[PathUse, None] = {}
        self._unknowns: dict[tuple[str, Access], Unknown] = {}
        self._written: set[str] = set()
        self._holding_text: set[str] = set()
        self._evaluated: dict[str, str] = {}
        self.set_plainly: set[str] = set()
        """By `name=value` alone or by `for`, which the walk follows."""
        self.set_otherwise: set[str] = set()
        self.descriptors = Descriptors()
        self.may_do_more_than_read = False
        self.git_uses: dict[GitUse, None] = {}

    def command(self, command: Command) -> None:
        self._commands[command] = None

    def unknown(self, text: str, reason: str, access: Access = "run") -> None:
        if len(text) > _MAX_QUOTED_LENGTH:
            text = text[:_MAX_QUOTED_LENGTH] + "…"
        if self.dialect != "bash":
            self._unknowns.setdefault((text, "anything"), Unknown(text, reason, "anything"))
        if self.dialect == "bash" or access == "write":
            self._unknowns.setdefault((text, access), Unknown(text, reason, access))

    def other_shell(self, started: OtherShell, folder: str, text: str) -> None:
        code, folders = started.code, self.style.on_disk(folder)
        if not (code and code.known and folders):
            access: Access = "run" if started.dialect == self.dialect == "bash" else "anything"
            self.unknown(text, "the line that it gives another shell is not known", access)
        if code and folders:
            self.inner_lines[InnerLine(code.value, started.dialect, folders[0])] = None

    def git_use(self, folder: str, shows_content: bool) -> None:
        folders = self.style.on_disk(folder) or []
        self.may_do_more_than_read |= not folders
        self.git_uses |= dict.fromkeys(GitUse(each, shows_content) for each in folders)

    def touch(self, touch: Touch, folder: str, text: str) -> None:
        argument = touch.argument
        if touch.write and not (argument.known and argument.is_one_word):
            self.unknown(text, "the file that it writes is not known until it runs", "write")
        if not argument.known:
            return
        path = self.style.join(folder, argument.value)
        if touch.write:
            self.descriptors.note_write(path)
        if argument.value in ("", "-") or _NOT_A_FILE.fullmatch(path):
            return
        if _DEPENDS_ON_THE_PROCESS.match(posixpath.normpath(path)):
            self.may_do_more_than_read = True
        below, names = touch.below, touch.name_filter
        if argument.found_by is not None:
            names = argument.found_by if below == "none" else ()
            below = "all"
        if touch.write:
            self._written.add(self._compared(path))
        is_found = argument.found_by is not None
        use = PathUse(
            path,
            touch.write,
            touch.certain,
            bool(argument.pattern),
            below,
            names,
            follows_links=touch.follows_links,
            is_handed_on=is_found,
            splits_names=is_found and not argument.is_one_word,
            matches_hidden=bool(argument.pattern) and argument.matches_hidden,
        )
        for file in self._on_disk(touch, folder, text):
            self._paths[replace(use, path=file)] = None

    def _on_disk(self, touch: Touch, folder: str, text: str) -> list[str]:
        word, pattern = touch.argument.value, touch.argument.pattern
        root = self.style.system.bash_root
        if root and not touch.certain and (top := re.match(r"/[^/]+", word)):
            # `/api/users` is no path at all, since Git Bash has no `/api`.
            mounted = "".join(self.style.on_disk(top[0]) or [])
            if mounted.startswith(f"{root}/") and not self._is_folder(mounted):
                return []
        if pattern:
            files = self.style.patterns_on_disk(folder, pattern)
        else:
            files = self.style.on_disk(folder, word)
        # A word such as `a:b` is seldom meant as a file on drive A.
        if files is None and (touch.certain or "/" in word):
            access: Access = "write" if touch.write else "run"
            self.unknown(text, f"where {word} lies is not known", access)
        return files or []

    def assignment(self, name: str, value: str | None, text: str, *, plain: bool = False) -> None:
        (self.set_plainly if plain else self.set_otherwise).add(name)
        # `path=src` stays in the shell, but `git_pager=x` may be exported later.
        any_case = self.style.system.is_windows and (not plain or "_" in name or name.isupper())
        if any_case and not plain and name.islower():
            self.may_do_more_than_read = True
        steers = any_case and variables.steers_windows_programs(name, value)
        if steers or variables.steers_programs(name, value):
            self.unknown(text, f"setting {name} can change what runs")
        elif value and re.search(r"\w\[(\$\(|`)", value):
            self.unknown(text, "the shell may run a command hidden in this value")
        if value is None or not re.fullmatch(r"-?\d*", value):
            self._holding_text.add(name)

    def evaluation(self, name: str, text: str) -> None:
        self.set_otherwise.add(name)  # Arithmetic can assign.
        self._evaluated.setdefault(name, text)

    def may_be_folder(self, path: str) -> bool:
        return self._compared(path) in self._written or self.is_folder(path)

    def is_folder(self, path: str) -> bool:
        """False also if the line may have removed or replaced the folder by now."""
        folder = posixpath.join(self._compared(path), "")
        changed = any(folder.startswith(posixpath.join(file, "")) for file in self._written)
        return not changed and any(map(self._is_folder, self.style.on_disk(path) or ()))

    def _compared(self, path: str) -> str:
        path = posixpath.normpath(path)
        return path if self.style.system.name == "linux" else path.lower()

    def finish(self) -> Analysis:
        for opened in list(self.descriptors.written_inputs()):
            self.touch(Touch(opened.file, write=True), opened.folder, f"< {opened.file.text}")
        for name, text in self._evaluated.items():
            is_text = name in self._holding_text or variables.is_set_by_the_shell(name)
            if is_text or variables.steers_programs(name, None):
                self.unknown(text, "the shell evaluates a value here that could hold a command")
        doubts = (self.may_do_more_than_read, self._written, self._unknowns, self._evaluated)
        assigned = self.set_plainly | self.set_otherwise
        return Analysis(
            tuple(self._commands),
            tuple(self._paths),
            tuple(self._unknowns.values()),
            only_reads=not any(doubts) and all(map(is_harmless_variable, assigned)),
            git_uses=tuple(self.git_uses),
        )
