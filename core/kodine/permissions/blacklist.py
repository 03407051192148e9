"""Matches one command's words against the blacklist, whatever their case or the order of flags."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

_LETTER_OF = {"--force": "f", "--recursive": "r"}
# Elsewhere -f is as likely to mean --file, so a pattern's --force does not stand for it.
_PROGRAMS_WITH_THOSE_LETTERS = ("git", "rm", "cp", "mv", "ln", "chmod", "chown", "chgrp")
_TAKES_A_SCRIPT = re.compile(r"(ba|da|z|k|a|fi|s)?sh|su|eval|watch|psql|mysql|sqlite3")
_SEPARATOR = re.compile(r"[;&|()`\n]+")
_SHORT_FLAGS = re.compile(r"-[a-z0-9]+")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_*-]*")
_CMD_DELETES = ("rd", "rmdir", "del", "erase")
_DRIVE = re.compile(r"[a-z]:[/\\]?")
_MAX_SCRIPT_DEPTH = 3
_MAX_SCRIPT_LENGTH = 10_000


def find_match(patterns: Sequence[str], words: Sequence[str]) -> str | None:
    """The first pattern that the words match, starting at any position."""
    commands = list(_commands([word.lower() for word in words], _MAX_SCRIPT_DEPTH))
    for pattern in patterns:
        tokens = pattern.lower().split()
        if tokens and any(_matches(tokens, command) for command in commands):
            return pattern
    return None


def _commands(words: list[str], depth: int) -> Iterator[list[str]]:
    """The words, and those inside any script or other quoted text among them."""
    for is_separator, run in groupby(words, key=lambda word: bool(_SEPARATOR.fullmatch(word))):
        if is_separator:
            continue
        command = list(run)
        yield command
        yield from _as_rm(command)
        takes_script = False
        for word in command if depth else ():
            if len(word.split(maxsplit=1)) > 1:
                # Other text is split with its quotes on, so `grep "rm -rf" .` is no match.
                inner = _split_script(word) if takes_script else f'"{word}"'.split()
                yield from _commands(inner, depth - 1)
            takes_script = takes_script or bool(_TAKES_A_SCRIPT.fullmatch(_program(word)))


def _as_rm(command: list[str]) -> Iterator[list[str]]:
    """The `rm -rf` that a command of Windows amounts to, so that one pattern covers both."""
    program, rest = _program(command[0]), command[1:]
    is_cmdlet = program in (*_CMD_DELETES, "remove-item", "ri", "rm") and "-recurse" in rest
    is_format = program == "format" and any(map(_DRIVE.fullmatch, rest))
    if is_cmdlet:
        yield ["remove-item", *rest]
    if is_cmdlet or (program in _CMD_DELETES and "/s" in rest):
        paths = [word for word in rest if not re.fullmatch(r"/+\w|-.*", word)]
        yield ["rm", "-rf", *("/" if _DRIVE.fullmatch(path) else path for path in paths)]
    elif is_format or program in ("format-volume", "clear-disk"):
        yield ["rm", "-rf", "/"]


def _split_script(script: str) -> list[str]:
    roughly = _SEPARATOR.sub(" ; ", script).split()
    if len(script) > _MAX_SCRIPT_LENGTH:
        return roughly
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()`\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        return list(lexer)
    except ValueError:
        return roughly


def _matches(tokens: list[str], words: list[str]) -> bool:
    start = _earliest_start(tokens, words)
    if start is None:
        return False
    flags = [word for word in words[start:] if _is_flag(word)]
    if tokens[:2] == ["git", "push"] and any(word.startswith("+") for word in words[start:]):
        flags.append("--force")  # `git push origin +main` is a forced push.
    return all(_has_flag(token, flags, tokens[0]) for token in tokens if _is_flag(token))


def _earliest_start(tokens: list[str], words: list[str]) -> int | None:
    """Where the pattern's other tokens first appear in order.

    Only flags and their values may stand before a subcommand. Anything may stand before an operand.
    """
    wanted = [
        (token, not _SUBCOMMAND.fullmatch(token) or any(map(_is_flag, tokens[:place])))
        for place, token in enumerate(tokens)
        if not _is_flag(token)
    ]
    if not wanted:
        return 0
    starts: dict[int, int] = {}  # For each count of tokens matched, the earliest start.
    for place, word in enumerate(words):
        before = words[place - 1] if place else ""
        skippable = word.startswith(("-", "+")) or (_is_flag(before) and "=" not in before)
        following = {
            count: start
            for count, start in starts.items()
            if count == len(wanted) or skippable or wanted[count][1]
        }
        for count, start in (*starts.items(), (0, place)):
            if count < len(wanted) and _is_word(wanted[count][0], word, is_program=count == 0):
                following[count + 1] = min(start, following.get(count + 1, start))
        starts = following
    if len(wanted) not in starts:
        return None
    return 0 if _is_flag(tokens[0]) else starts[len(wanted)]


def _is_word(token: str, word: str, *, is_program: bool) -> bool:
    forms = (word, word.removesuffix("/"), *(_programs(word) if is_program else ()))
    return any(_fits(token, form) for form in forms)


def _has_flag(token: str, flags: list[str], program: str) -> bool:
    names = [flag.partition("=")[0] for flag in flags]
    if any(_fits(token, flag) for flag in flags + names):
        return True
    if program == "rm":
        # PowerShell's `-Force` is one word, so its `r` does not mean `-r`.
        names = ["-f" if name == "-force" else name for name in names]
    clusters = [set(name[1:]) for name in names if _SHORT_FLAGS.fullmatch(name)]
    if token.startswith("--"):
        letter = _LETTER_OF.get(token) if program in _PROGRAMS_WITH_THOSE_LETTERS else None
        return any(_abbreviates(name, token) for name in names) or any(
            letter in cluster for cluster in clusters
        )
    if not _SHORT_FLAGS.fullmatch(token):
        return False
    # A longer token is a word such as -delete, whose letters must not be gathered from all over.
    if len(token) <= 4:
        spelled_out = {
            letter
            for long, letter in _LETTER_OF.items()
            if any(_abbreviates(name, long) for name in names)
        }
        clusters = [spelled_out.union(*clusters)]
    return any(cluster.issuperset(token[1:]) for cluster in clusters)


def _abbreviates(name: str, flag: str) -> bool:
    """--forc is --force, but --force is not --force-with-lease."""
    return len(name) > 2 and flag.startswith(name) and not flag.startswith(name + "-")


def _fits(token: str, word: str) -> bool:
    if "*" not in token:
        return token == word
    return fnmatchcase(word, re.sub(r"[?\[]", r"[\g<0>]", token))


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _programs(word: str) -> tuple[str, ...]:
    """A pattern may name the program with its extension or without."""
    program = _program(word)
    return word.rpartition("/")[2], program, f"{program}.exe"


def _program(word: str) -> str:
    name = word.rpartition("/")[2].rpartition("\\")[2]
    return name[:-4] if name.endswith((".exe", ".com", ".cmd", ".bat")) else name
