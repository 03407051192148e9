"""What the analysis of a command line reports."""

from dataclasses import dataclass
from typing import Literal

Below = Literal["none", "visible", "all"]
Access = Literal["run", "write", "anything"]
"""`anything` is for a line of cmd.exe or PowerShell that is beyond the plain forms."""


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """Unquoted, without env prefix and redirections. A word that is not literal is as typed."""
    text: str
    """What rules match."""
    spellings: tuple[str, ...]
    """The same command otherwise written: `ls x` for `/bin/ls x`, or with its quotes."""
    lookalikes: tuple[str, ...]
    """What it may amount to: `git push` for `git -C sub push`. Rules on these only tighten."""
    grant: str | None
    """The pattern that "always allow" covers. None stands for this exact text."""
    ignores_case: bool = False
    """Set for a cmdlet and for a command of cmd.exe's own."""


@dataclass(frozen=True)
class PathUse:
    path: str
    """Absolute, with links and `..` left for the caller to resolve."""
    write: bool
    certain: bool
    """False for an argument that may not be a file at all."""
    is_glob: bool
    """Whether `path` is a pattern for the `glob` module."""
    below: Below
    """For a folder, the files below it that are touched too."""
    name_filter: tuple[str, ...]
    """Globs on file names that narrow `below`."""
    follows_links: bool = False
    """Whether a link among the files below is opened, as `grep -R` does."""
    is_handed_on: bool = False
    """Whether another program gets the files below as arguments, as from `find -exec`."""
    splits_names: bool = False
    """Whether those names are split at spaces on the way, as by `xargs` without `-0`."""
    matches_hidden: bool = False
    """Whether the pattern's wildcards also match a leading dot."""


@dataclass(frozen=True)
class Unknown:
    text: str
    reason: str
    access: Access


@dataclass(frozen=True)
class GitUse:
    """A git command that only reads, unless its repository's settings start a program."""

    folder: str
    shows_content: bool
    """Whether it may print files that the line does not name."""


@dataclass(frozen=True)
class Analysis:
    commands: tuple[Command, ...]
    """Every simple command: a wrapper and the command inside it are both here."""
    paths: tuple[PathUse, ...]
    unknowns: tuple[Unknown, ...]
    only_reads: bool
    """Whether the line provably writes no file and starts only well-known reading programs."""
    git_uses: tuple[GitUse, ...]

    def joined(self, inner: "Analysis") -> "Analysis":
        """This analysis, with that of a line which it hands to another shell."""
        return Analysis(
            tuple(dict.fromkeys(self.commands + inner.commands)),
            tuple(dict.fromkeys(self.paths + inner.paths)),
            tuple(dict.fromkeys(self.unknowns + inner.unknowns)),
            only_reads=False,
            git_uses=(),
        )
