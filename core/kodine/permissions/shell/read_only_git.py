"""Recognises the git commands that only read, given a repository that starts no programs."""

import re
from collections.abc import Sequence

from kodine.permissions.shell.expansion import Argument

_LONG_HISTORY_OPTIONS = (
    "abbrev abbrev-commit after all ancestry-path author before branches cached check color "
    "color-words committer count date decorate diff-filter exit-code find-renames first-parent "
    "follow format full-history graph grep ignore-all-space ignore-space-change left-right "
    "max-count merges name-only name-status no-color no-decorate no-ext-diff no-merges no-patch "
    "no-renames numstat oneline patch pickaxe-regex pretty quiet raw relative reverse shortstat "
    "since skip staged stat summary tags unified until word-diff"
).replace(" ", "|")
_HISTORY = rf"-[abeiEFpRsuwz]*\d*|-[nUMC]\d*%?|-[SGL].*|--({_LONG_HISTORY_OPTIONS})(=.*)?"
# For each subcommand, what every word that starts with a dash must match.
_OPTIONS = {
    **dict.fromkeys(("diff", "log", "show", "rev-list"), _HISTORY),
    "shortlog": rf"-[sne]+|{_HISTORY}",
    "status": r"-[sbz]+|-u\w*|--(short|branch|ignored|porcelain|untracked-files)(=.*)?",
    "blame": r"-[elnpstwMC]+|-L.*|--(porcelain|line-porcelain|date=.*)",
    "grep": r"-[ceEFhHiIlLnopPqvwWzABC\d]+|--(cached|count|name-only|line-number|ignore-case)",
    "ls-files": r"-[cdimosuz]+|--(cached|others|modified|deleted|ignored|stage|exclude-standard)",
    "ls-tree": r"-[dlrtz]+|--(name-only|full-tree|long)",
    "rev-parse": r"-q|--(short(=\d+)?|abbrev-ref|verify|git-dir|show-\w+|is-[\w-]+)",
    "merge-base": r"--(all|is-ancestor)",
    "describe": r"--(tags|always|all|long|contains|abbrev=\d+)",
}
# With any other word, these change the repository.
_LISTINGS = re.compile(
    r"branch( (-[arv]+|--(all|remotes|list|show-current)))*|tag( -l| --list)?"
    r"|remote( -v)?|stash list|worktree list"
)
_STARTS_GPG = re.compile(r"%[-+ ]?G")
_SHOWS_ONLY_NAMES = re.compile(r"--(name-only|name-status|stat|numstat|shortstat|no-patch)|-s")
_ADDS_CONTENT = re.compile(r"-[a-zA-Z]*[puLU].*|--(patch|unified|word-diff|color-words|check).*")


def git_only_reads(arguments: Sequence[Argument]) -> bool:
    words = _from_subcommand(arguments)
    if _LISTINGS.fullmatch(" ".join(words)) and " " not in "".join(words):
        return True
    if not words or words[0] not in _OPTIONS or any(map(_STARTS_GPG.search, words)):
        return False
    options = (word for word in words[1:] if word.startswith("-") and word != "--")
    return all(re.fullmatch(_OPTIONS[words[0]], word, re.DOTALL) for word in options)


def git_shows_content(arguments: Sequence[Argument]) -> bool:
    """Whether a git command that only reads may print what tracked files hold."""
    subcommand, *rest = _from_subcommand(arguments)
    if subcommand in ("diff", "show", "log") and any(map(_ADDS_CONTENT.fullmatch, rest)):
        return True
    if subcommand == "diff":
        return not (rest and _SHOWS_ONLY_NAMES.fullmatch(rest[0]))
    return subcommand in ("show", "blame", "grep")


def git_folders(arguments: Sequence[Argument]) -> list[str]:
    """The folders that `-C` enters, in order."""
    own = arguments[: len(arguments) - len(_from_subcommand(arguments))]
    return [argument.value for argument in own if not argument.value.startswith("-")]


def _from_subcommand(arguments: Sequence[Argument]) -> list[str]:
    """The words that follow git's own harmless options."""
    words = [argument.value for argument in arguments]
    while True:
        if words[:1] == ["--no-pager"]:
            del words[0]
        elif words[:1] == ["-C"] and words[1:] and not words[1].startswith("-"):
            del words[:2]
        else:
            return words
