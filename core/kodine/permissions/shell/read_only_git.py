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
    "since skip staged stat summary tags unified until word-diff all-match author-date-order "
    "cherry-pick compact-summary date-order dirstat find-copies function-context histogram "
    "ignore-blank-lines invert-grep merge-base minimal no-prefix no-walk not parents patience "
    "regexp-ignore-case remotes simplify-by-decoration source topo-order"
).replace(" ", "|")
_HISTORY = rf"-[abeiEFpRsuwz]*\d*|-[nUMC]\d*%?|-[SGL].*|--({_LONG_HISTORY_OPTIONS})(=.*)?"
# For each subcommand, what every word that starts with a dash must match.
_OPTIONS = {
    **dict.fromkeys(("diff", "log", "show", "rev-list"), _HISTORY),
    "stash list": _HISTORY,
    # `-u` would show the untracked files that the stash holds.
    "stash show": r"-p|--(patch|stat|numstat|name-only|name-status)",
    "reflog show": _HISTORY,
    "shortlog": rf"-[sne]+|{_HISTORY}",
    "status": r"-[sbz]+|-u\w*|--(short|branch|ignored|porcelain|untracked-files)(=.*)?",
    "blame": r"-[elnpstwMC]+|-L.*|--(porcelain|line-porcelain|date=.*)",
    "grep": r"-[ceEFhHiIlLnopPqvwWzABC\d]+|--(cached|count|name-only|line-number|ignore-case)",
    "ls-files": r"-[cdimosuz]+|--(cached|others|modified|deleted|ignored|stage|exclude-standard)",
    "ls-tree": r"-[dlrtz]+|--(name-only|full-tree|long)",
    "rev-parse": r"-q|--(short(=\d+)?|abbrev-ref|verify|git-dir|show-\w+|is-[\w-]+)",
    "cat-file": r"-[epst]",
    "check-ignore": r"-[nqv]+",
    "show-ref": r"--(heads|tags|verify|quiet)",
    "merge-base": r"--(all|is-ancestor)",
    "describe": r"--(tags|always|all|long|contains|abbrev=\d+)",
}
_WORD = r"[^- ][^ ]*"
_FILTER = rf"--((no-)?(contains|merged)|points-at)([ =]{_WORD})?|--sort=-?[a-z:]*(date|refname)"
_BRANCH_OPTION = rf"-[arv]+|--(all|remotes|show-current|no-color)|{_FILTER}"
# With any other word, these change the repository. Other settings may hold a password.
_LISTINGS = re.compile(
    rf"branch( ({_BRANCH_OPTION}))*( --list( ({_BRANCH_OPTION}|{_WORD}))*)?"
    rf"|tag( ({_FILTER}))*( (-l|--list)( ({_FILTER}|{_WORD}))*)?"
    rf"|remote( -v| get-url {_WORD})?|worktree list|reflog( -\d+| -n \d+)?|--version"
    r"|config( --get)? ((user|init|pull|push|branch)\.[\w./-]+|core\.\w+|remote\.\w+\.url)"
)
_MAX_LISTING_WORDS = 12
_STARTS_GPG = re.compile(r"%[-+ ]?G")
_SHOWS_ONLY_NAMES = re.compile(r"--(name-only|name-status|stat|numstat|shortstat|no-patch)|-s")
# `-S` and `-G` print no content, but tell whether a guess at it is right.
_ADDS_CONTENT = re.compile(r"-[a-zA-Z]*[puGLSU]|--(patch|unified|word-diff|color-words|check)")


def git_only_reads(arguments: Sequence[Argument]) -> bool:
    words = _from_subcommand(arguments)
    if _is_listing(words):
        return True
    length = 2 if " ".join(words[:2]) in _OPTIONS else 1
    subcommand = " ".join(words[:length])
    if subcommand not in _OPTIONS or " " in words[0] or any(map(_STARTS_GPG.search, words)):
        return False
    options = (word for word in words[length:] if word.startswith("-") and word != "--")
    return all(re.fullmatch(_OPTIONS[subcommand], word, re.DOTALL) for word in options)


def git_shows_content(arguments: Sequence[Argument]) -> bool:
    """Whether a git command that only reads may print what tracked files hold."""
    subcommand, *rest = _from_subcommand(arguments)
    takes_diff_options = subcommand in ("diff", "log", "reflog", "rev-list", "stash")
    if takes_diff_options and any(map(_ADDS_CONTENT.match, rest)):
        return True
    if subcommand == "diff":
        return not (rest and _SHOWS_ONLY_NAMES.fullmatch(rest[0]))
    return subcommand in ("show", "blame", "grep", "cat-file") or rest[:1] == ["show"]


def _is_listing(words: Sequence[str]) -> bool:
    if len(words) > _MAX_LISTING_WORDS or " " in "".join(words):
        return False
    return bool(_LISTINGS.fullmatch(" ".join(words)))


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
