"""The files that git reads or writes by name, and the options that make it run other programs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kodine.permissions.shell.effects import Doubt, Effect, Enter, Script, Touch
from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.files import program_effects
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.programs import GREP, Program
from kodine.permissions.shell.wrappers import unwrap

GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env"

_HARMLESS_SETTING = re.compile(
    r"(user|color|advice|init|commit|log|status|pull|push)\.\w+(=.*)?|safe\.directory=.*"
    r"|core\.(quotepath|autocrlf|filemode)=.*|(core\.(pager|editor)|pager\.\w+)=(cat|true|false|)",
    re.IGNORECASE,
)
_MAY_BE_OUTSIDE = re.compile(r"--no-index|([A-Za-z]:)?[/\\]|(.*[/\\])?\.\.([/\\]|$)")
_OTHER = Program("maybe", writes="--output", runs="--upload-pack --receive-pack --exec --extcmd")
_WITH_MESSAGE = replace(
    _OTHER, text="--author --date", messages="-m --message", reads="-F --file", attached="-S -u"
)
_HISTORY = replace(
    _OTHER,
    text="--grep -S -G --author --since --until -n",
    attached="--format --pretty --date",
)
_SUBCOMMANDS = {
    **dict.fromkeys(("commit", "tag", "merge", "stash", "notes"), _WITH_MESSAGE),
    **dict.fromkeys(("log", "show", "diff", "shortlog", "rev-list"), _HISTORY),
    "archive": replace(_OTHER, writes="-o --output"),
    "clean": Program("write", text="-e --exclude", below="visible"),
    "clone": replace(_OTHER, runs="-u --upload-pack -c --config --template"),
    "format-patch": replace(_OTHER, writes="-o --output-directory --output"),
    "grep": replace(
        GREP,
        operands="maybe",
        runs="-O --open-files-in-pager",
        below="visible",
        recursive="--no-index --untracked",
    ),
    "mv": Program("move", below="visible"),
    "rebase": Program("maybe", text="-x --exec"),
    "restore": Program("write", text="-s --source", below="visible"),
    "rm": Program("write", below="visible"),
}


def git_effects(
    arguments: Sequence[Argument], is_folder: Callable[[str], bool]
) -> Iterator[Effect]:
    own = split_options(arguments, GIT_OPTIONS, stop_at_operand=True)
    yield from map(Enter, own.values("-C"))
    yield from map(Touch, own.values("--git-dir --work-tree"))
    settings = own.values("-c --config-env --exec-path")
    if not all(_HARMLESS_SETTING.fullmatch(setting.value) for setting in settings):
        yield Doubt("its settings can make git run other programs")
    if not own.operands:
        return
    if (wrapped := unwrap("git", own.operands)) is not None:
        yield from wrapped
        return
    name, rest = own.operands[0].value, own.operands[1:]
    program = _SUBCOMMANDS.get(name, _OTHER)
    options = split_options(rest, program.valued, attached=program.attached)
    only_index = options.has("--cached --staged -S") and not options.has("--worktree -W")
    if program.operands == "write" and (only_index or options.has("-n --dry-run")):
        program = _OTHER
    words = [argument.value for argument in rest]
    # Given a path outside the work tree, `git diff` compares untracked files too.
    if name == "diff" and any(map(_MAY_BE_OUTSIDE.match, words)):
        program = replace(program, below="all")
    yield from program_effects("git", program, rest, is_folder)
    if name == "checkout" and ("--" in words or "." in words):
        paths = rest[words.index("--") + 1 :] if "--" in words else rest[words.index(".") :]
        yield from (Touch(path, write=True, below="visible") for path in paths)
    elif name == "config":
        setting = [operand.value for operand in options.operands if operand.value != "set"]
        is_query = options.has("--get --get-all --get-regexp") or setting[:1] == ["get"]
        if len(setting) > 1 and not is_query and not _HARMLESS_SETTING.fullmatch("=".join(setting)):
            yield Touch(literal(".git/config"), write=True)
    elif name == "rebase":
        yield from map(Script, options.values("-x --exec"))
    elif name in ("show", "cat-file", "diff", "grep", "log"):
        for operand in options.operands:
            if revision := re.match(r"(?::\d:|(?:\{[^}]*\}|[^:])*+:)(?![(!^/])", operand.value):
                yield Touch(operand.after(revision.end()))
