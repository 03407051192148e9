"""Walks the statements of a cmd.exe or PowerShell line, and reports what each one does."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kodine.permissions.shell.effects import Touch
from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.files import possible_paths
from kodine.permissions.shell.limits import Budget, TooMuch
from kodine.permissions.shell.naming import describe
from kodine.permissions.shell.places import Place
from kodine.permissions.shell.report import Report
from kodine.permissions.shell.walk import Walker
from kodine.permissions.shell.windows import powershell
from kodine.permissions.shell.windows.builtin import Builtin
from kodine.permissions.shell.windows.cmd import cmd_builtin
from kodine.permissions.shell.windows.statements import (
    CmdGrammar,
    PowerShellGrammar,
    Statement,
    Word,
)

_MAX_FOLDERS = 16
_MAX_GUESS_DEPTH = 3
_HOME = re.compile(r"%userprofile%|\$\{?(env:(userprofile|home)|home)\b\}?", re.IGNORECASE)
_HERE = re.compile(r"%cd%|\$\{?pwd\b\}?", re.IGNORECASE)
_VARIABLE = re.compile(r"%[^%\s]+%|![^!\s]+!|\$\{[^}]*\}|\$[\w:]+")
_RECURSIVE_DELETE = re.compile(r"(del|rd|Remove-Item) (.* )?(/[sS]|-Recurse)( |$)")
_ARGUMENT_LIST = re.compile(r"-(a|args|ar[a-z]*|f|file[a-z]*)", re.IGNORECASE)


class WindowsWalker:
    """Knows the shell's own commands, and hands programs to the walker of bash lines."""

    def __init__(self, report: Report, home: str, line: str) -> None:
        self._report, self._home, self._line = report, home, line
        self._is_cmd = report.dialect == "cmd"
        self._grammar = CmdGrammar() if self._is_cmd else PowerShellGrammar()
        self._programs = Walker(report, home, line, set())
        self._budget = Budget()
        self._is_fed_files = False

    def walk_line(self, start: str) -> None:
        statements, odd = self._grammar.statements(self._line, self._budget)
        if odd is not None:
            self._not_plain(odd)
        # A command after `&&` runs where the last `cd` led. Any other may run where that failed.
        reached = possible = [start]
        for statement in statements:
            if statement.before != "&&":
                reached = possible
            moves = [self._statement(statement, folder, odd is not None) for folder in reached]
            after = list(dict.fromkeys(folder for move in moves for folder in move))
            if "|" in (statement.before, statement.after) or statement.before == "||":
                after = list(dict.fromkeys([*reached, *after]))
            always_runs = statement.before not in ("&&", "||") and odd is None
            if always_runs and all(map(self._report.is_folder, after)):
                possible = after
            reached, possible = after, list(dict.fromkeys([*possible, *after]))
            if len(possible) > _MAX_FOLDERS:
                raise TooMuch("it may be in too many different folders")

    def _not_plain(self, piece: str) -> None:
        shell = "cmd.exe" if self._is_cmd else "PowerShell"
        self._report.unknown(self._line, f"{shell} is not analysed where it has `{piece[:40]}`")

    def _statement(self, statement: Statement, folder: str, is_guess: bool) -> list[str]:
        """Reports it, and gives the folders that the shell may be in if it succeeds."""
        for operator, target in statement.redirects:
            self._redirect(operator, target, folder)
        if not statement.words:
            return [folder]
        found = self._command(statement, folder)
        if is_guess or (found and found.problem):
            self._guess(statement.words, folder, _MAX_GUESS_DEPTH, bool(found and found.problem))
        if statement.before != "|":
            self._is_fed_files = False
        if found and found.names[0] != "Get-Content":
            self._is_fed_files |= statement.before != "|" or bool(found.touches)
        elif statement.words[0].value.lower().endswith(".ps1"):
            self._is_fed_files = True
        if found is None or found.enters is None:
            return [folder]
        self._report.touch(Touch(literal(found.enters)), folder, self._line)
        entered = self._report.style.join(folder, found.enters)
        leaves_drive = entered[:2] != folder[:2]
        return [entered, folder] if found.may_stay and leaves_drive else [entered]

    def _redirect(self, operator: str, target: Word, folder: str) -> None:
        file = literal(target.value)
        if not self._is_cmd:
            file = powershell.path_argument(target.value, self._home)
        is_one_name = '"' in target.source or not re.search(r"[,=+]", target.value)
        if not (is_one_name and powershell.is_file_name(target.value)):
            self._not_plain(target.source)
        self._report.touch(Touch(file, write=">" in operator), folder, self._line)

    def _command(self, statement: Statement, folder: str) -> Builtin | None:
        """Reports a command. The result is None for a program."""
        words, is_windows = statement.words, self._report.style.system.is_windows
        self._budget.spend(len(words))

        def is_folder(path: str) -> bool:
            return self._report.may_be_folder(self._report.style.join(folder, path))

        if self._is_cmd:
            found = cmd_builtin(words, is_folder)
        else:
            around = powershell.Surroundings(is_windows, self._home, is_folder, self._is_fed_files)
            found = powershell.powershell_builtin(statement, around)
            if found is None and (odd := powershell.program_problem(words, is_windows=is_windows)):
                self._not_plain(odd)
                homes = (powershell.path_argument(word.value, self._home) for word in words)
                for touch in possible_paths(list(homes)):
                    self._report.touch(touch, folder, self._line)
        if found is None:
            self._programs.run(tuple(map(_argument, words)), Place(folder))
        else:
            self._builtin(found, words, folder)
        return found

    def _builtin(self, found: Builtin, words: Sequence[Word], folder: str) -> None:
        command = describe([_argument(word) for word in words], self._report.style.system)
        forms = [" ".join((name, *found.arguments)) for name in found.names]
        if _RECURSIVE_DELETE.match(forms[0]):
            paths = (word for word in found.arguments if not re.match(r"/\w$|-", word))
            forms.append(" ".join(("rm", "-rf", *paths)))
        name = words[0].value if words[0].value.lower() in found.names else found.names[0]
        self._report.command(
            replace(
                command,
                words=(name, *found.arguments),
                spellings=(*command.spellings, forms[0]),
                lookalikes=(*command.lookalikes, *forms[1:]),
                ignores_case=True,
            )
        )
        for touch in found.touches:
            self._report.touch(touch, folder, command.text)
        if found.problem:
            self._not_plain(found.problem)

    def _guess(self, words: Sequence[Word], folder: str, depth: int, may_launch: bool) -> None:
        """Reports what a statement that is not plain may come to, so that denies hold for it.

        With `may_launch`, as for `call`, `if` or `iex`, a command may start at any of its words.
        """
        pieces = list(self._pieces(words, folder))
        for touch in possible_paths([_argument(piece) for piece in pieces]):
            self._report.touch(touch, folder, self._line)
        if may_launch:
            pieces = [piece for piece in pieces if not _ARGUMENT_LIST.fullmatch(piece.value)]
        for start in range(len(pieces)) if may_launch else range(bool(pieces)):
            if re.match(r"[\w.\\]|/.*/", pieces[start].value):
                self._command(Statement("&", pieces[start:]), folder)
        for word in words if depth else ():
            holds_code = may_launch or "$(" in word.source
            if holds_code and word.value != word.source and re.search(r"[\s(&|;>]", word.value):
                for inner in self._grammar.statements(word.value, self._budget)[0]:
                    for operator, target in inner.redirects:
                        self._redirect(operator, target, folder)
                    self._guess(inner.words, folder, depth - 1, may_launch=True)

    def _pieces(self, words: Sequence[Word], folder: str) -> Iterator[Word]:
        """The words with well-known variables filled in and others dropped, split at commas."""
        for word in words:
            text = _HERE.sub(lambda _: folder, _HOME.sub(lambda _: self._home, word.value))
            for piece in re.split(r"[,;]|(?<!\w)=|=(?!\S*/)", _VARIABLE.sub("", text)):
                if piece := piece.lstrip("@"):
                    is_bare = re.fullmatch(r"[-/]\S*|[\w.\\]+", piece)
                    yield Word(piece, piece if is_bare else f'"{piece}"')


def _argument(word: Word) -> Argument:
    """On Windows a program expands wildcards itself, whether they are in quotes or not."""
    pattern = None
    if re.search(r"[*?]", word.value):
        pattern = re.sub(r"[^*?]+", lambda text: glob.escape(text[0]), word.value)
    return Argument(word.value, word.value, True, word.source, pattern, matches_hidden=True)
