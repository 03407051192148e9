"""Programs that run another command or a script: env, sudo, xargs, find, sh -c, uv run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from kodine.permissions.shell.effects import Assign, Doubt, Effect, Enter, Run, Script, Touch
from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.options import split_options

SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh")


@dataclass(frozen=True)
class _Wrapper:
    """Each text lists options. Their values are plain, a folder, a file or a script."""

    valued: str = ""
    enters: str = ""
    reads: str = ""
    writes: str = ""
    script: str = ""
    flags: str = ""
    runs_nothing: str = ""
    own_operands: int = 0
    takes_assignments: bool = False
    joins_a_script: bool = False
    in_this_shell: bool = False


_UV = _Wrapper(
    "-p --python -w --with --with-editable --extra --no-extra --group --no-group --only-group "
    "--package --from --index --index-url -i --default-index --extra-index-url -f --find-links "
    "--cache-dir --color -P --upgrade-package --reinstall-package --resolution --prerelease "
    "--exclude-newer --link-mode --python-platform --index-strategy -C --config-setting",
    enters="--directory",
    reads="--env-file --with-requirements --project --config-file",
    flags="--upgrade --reinstall",
)
_NPX = _Wrapper("-p --package -w --workspace --registry", script="-c --call", flags="--no")
_CONDA = _Wrapper("-n --name -p --prefix", enters="--cwd")
_WRAPPERS = {
    "builtin": _Wrapper(in_this_shell=True),
    "busybox": _Wrapper(),
    "caffeinate": _Wrapper("-t -w"),
    "chrt": _Wrapper(own_operands=1),
    "command": _Wrapper(runs_nothing="-v -V", in_this_shell=True),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper(
        "-u --unset -a --argv0 -P",
        enters="-C --chdir",
        script="-S --split-string",
        takes_assignments=True,
    ),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper(
        "-w --wait --timeout -E --conflict-exit-code", script="-c --command", own_operands=1
    ),
    "ionice": _Wrapper("-c --class -n --classdata", runs_nothing="-p -P -u"),
    "nice": _Wrapper("-n --adjustment"),
    "nohup": _Wrapper(),
    "setsid": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e --input --output --error"),
    "strace": _Wrapper("-e -p -s -u -E -P -a -b -I -O -S", writes="-o --output"),
    "sudo": _Wrapper(
        "-u --user -g --group -h --host -p --prompt -C --close-from -r --role -t --type -U "
        "--other-user -T --command-timeout -R --chroot",
        enters="-D --chdir",
        takes_assignments=True,
    ),
    "taskset": _Wrapper(runs_nothing="-p", own_operands=1),
    "time": _Wrapper(
        "-f --format", writes="-o --output", takes_assignments=True, in_this_shell=True
    ),
    "timeout": _Wrapper("-s --signal -k --kill-after", own_operands=1),
    "unbuffer": _Wrapper(),
    "watch": _Wrapper("-n --interval -q --equexit", joins_a_script=True),
    "winpty": _Wrapper(),
    "xvfb-run": _Wrapper("-s --server-args -n --server-num -w --wait"),
    "bundle exec": _Wrapper(),
    "bunx": _NPX,
    "conda run": _CONDA,
    "git bisect run": _Wrapper(),
    "git submodule foreach": _Wrapper(joins_a_script=True),
    "hatch run": _Wrapper(),
    "micromamba run": _CONDA,
    "npm exec": _NPX,
    "npx": _NPX,
    "pdm run": _Wrapper("-p --project --venv"),
    "pipenv run": _Wrapper(),
    "pipx run": _Wrapper("--spec --python"),
    "pnpm dlx": _NPX,
    "pnpm exec": _Wrapper("-F --filter"),
    "poetry run": _Wrapper(),
    "uv run": _UV,
    "uv tool run": _UV,
    "uvx": _UV,
    "yarn dlx": _NPX,
    "yarn exec": _Wrapper(joins_a_script=True),
}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
FIND_TEST_WITH_VALUE = re.compile(
    r"-(i?(name|path|wholename|regex|lname)|regextype|x?type|(max|min)depth|size|perm|user|group"
    r"|[acm](time|min)|newer|newermt|links|printf)"
)


def unwrap(
    name: str, arguments: Sequence[Argument], stdin: Argument | None = None
) -> Iterator[Effect] | None:
    """None if the program is no wrapper."""
    if name in SHELLS:
        return _shell(arguments)
    if name == "xargs":
        return _xargs(arguments, stdin)
    if special := {"find": _find, "su": _su}.get(name):
        return special(arguments)
    for length in range(3):
        key = " ".join([name, *(argument.value for argument in arguments[:length])])
        if wrapper := _WRAPPERS.get(key):
            return _wrapped(name, wrapper, arguments[length:])
    if name == "uv":
        place = next((p for p, argument in enumerate(arguments) if argument.value == "run"), 0)
        own = split_options(arguments[:place], f"{_UV.valued} {_UV.enters} {_UV.reads}")
        if place and not own.operands:
            return _wrapped(name, _UV, [*arguments[:place], *arguments[place + 1 :]])
    return None


def joined(arguments: Sequence[Argument]) -> Argument:
    """The script that `eval` makes of its arguments."""
    code = " ".join(argument.value for argument in arguments)
    return Argument(code, code, all(argument.is_exact for argument in arguments))


def listed_by(arguments: Sequence[Argument]) -> Argument | None:
    """The files that a plain `find` or `git ls-files` prints, as xargs would pass them on."""
    words = [argument.value for argument in arguments]
    if not all(argument.is_exact for argument in arguments):
        return None
    if words in (["git", "ls-files"], ["git", "ls-files", "-z"]):
        return replace(literal("."), found_by=())
    if words[:1] != ["find"] or any(re.match(r"-(exec|ok|f?printf|f?ls|f)", w) for w in words):
        return None
    tests = [a for a in arguments[1:] if a.value not in ("-print", "-print0")]
    found = _find([*tests, *map(literal, ("-exec", "{}", "+"))])
    runs = [effect.arguments[0] for effect in found if isinstance(effect, Run)]
    # Tests after a -print do not narrow what it prints.
    return runs[0] if len(runs) == 1 and list(arguments[1 : len(tests) + 1]) == tests else None


def _wrapped(name: str, wrapper: _Wrapper, arguments: Sequence[Argument]) -> Iterator[Effect]:
    valued = f"{wrapper.valued} {wrapper.enters} {wrapper.reads} {wrapper.writes} {wrapper.script}"
    options = split_options(arguments, valued, wrapper.flags, stop_at_operand=True)
    if options.has(wrapper.runs_nothing):
        return
    yield from map(Enter, options.values(wrapper.enters))
    yield from map(Touch, options.values(wrapper.reads))
    yield from (Touch(file, write=True) for file in options.values(wrapper.writes))
    inner = options.operands[wrapper.own_operands :]
    if any(a.known and not a.is_exact for a in arguments[: len(arguments) - len(inner)]):
        yield Doubt("file names decide where its command starts")
    if name == "flock":
        yield from map(Touch, options.operands[:1])
    if inner and inner[0].value in wrapper.script.split():
        yield from map(Script, inner[1:2])
        return
    for script in options.values(wrapper.script):
        if name == "env" and re.search(r"^\s*-|[\\#]", script.value):
            yield Doubt("env splits its text by rules of its own")
        yield Script(joined([script, *inner]))
        return
    if wrapper.takes_assignments:
        settings = list(takewhile(lambda word: "=" in word.value or word.value == "-", inner))
        inner = inner[len(settings) :]
        for setting in settings:
            variable, _, value = setting.value.partition("=")
            yield Assign(variable, value if setting.known else None)
    if inner and wrapper.joins_a_script and not options.has("-x --exec"):
        yield Script(joined(inner))
    elif inner:
        yield Run(inner, wrapper.in_this_shell)
    elif name in ("sudo", "doas") and options.has("-s --shell -i --login"):
        yield Script(None)


def _shell(arguments: Sequence[Argument]) -> Iterator[Effect]:
    letters = ""
    place = 0
    while place < len(arguments) and (word := arguments[place].value).startswith(("-", "+")):
        place += 1
        if word in ("-", "--"):
            break
        if word in ("--version", "--help"):
            return
        if word in ("--rcfile", "--init-file") or re.fullmatch(r"[-+](?=\w*[OkP])\w++", word):
            yield Doubt("it changes how the shell reads commands")
        if word.startswith("--"):
            place += word in ("--rcfile", "--init-file")
        else:
            letters += word
            place += word.lower().count("o")
    operands = arguments[place:]
    if "c" in letters:
        yield from map(Script, operands[:1])
    elif "s" in letters or not operands:
        yield Script(None)
    elif re.search(r"(^|/)(dev|proc)/", operands[0].value):
        yield Doubt("its script comes from another command")
        yield Script(None)
    else:
        yield Touch(operands[0])
    yield from (Touch(operand, certain=False) for operand in operands[1:])


def _su(arguments: Sequence[Argument]) -> Iterator[Effect]:
    options = split_options(arguments, "-c --command -s --shell -g --group -G")
    yield Doubt("it starts another user's shell")
    yield from map(Script, options.values("-c --command"))


def _xargs(arguments: Sequence[Argument], stdin: Argument | None) -> Iterator[Effect]:
    options = split_options(
        arguments,
        "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars "
        "--process-slot-var",
        attached="-i --replace -e --eof -l --max-lines",
        stop_at_operand=True,
    )
    yield from map(Touch, options.values("-a --arg-file"))
    if not options.operands:
        return
    if options.has("-I -J -i --replace"):
        marks = [mark.value for mark in options.values("-I -J -i --replace")] or ["{}"]
        yield Run(
            tuple(
                replace(word, known=False) if any(mark in word.value for mark in marks) else word
                for word in options.operands
            )
        )
    elif stdin and stdin.found_by is not None and not options.has("-a --arg-file -d --delimiter"):
        listed = replace(stdin, text="", source="", is_one_word=options.has("-0 --null"))
        yield Run((*options.operands, listed))
    else:
        yield Run((*options.operands, Argument("", "$input", known=False, is_one_word=False)))


def _find(arguments: Sequence[Argument]) -> Iterator[Effect]:
    leading = list(takewhile(lambda a: re.fullmatch(r"-[HLPEdsx]|-O\d|--", a.value), arguments))
    arguments = arguments[len(leading) :]
    starts = list(takewhile(lambda a: not re.match(r"-|[(!]$", a.value), arguments))
    rest = iter(arguments[len(starts) :])
    starts = starts or [literal(".")]
    yield from map(Touch, starts)
    names: tuple[str, ...] = ()
    narrows = True
    for argument in rest:
        word = argument.value
        if word in ("-o", "-or", ","):
            names, narrows = (), False
        elif word in ("!", "-not"):
            narrows = False
        elif word == "-name" and (name := next(rest, None)):
            names = (name.value,) if narrows and not re.search(r"[\[\\]", name.value) else names
        elif FIND_TEST_WITH_VALUE.fullmatch(word):
            next(rest, None)
        elif word == "-delete":
            yield from (Touch(start, True, True, "all", names) for start in starts)
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls") and (file := next(rest, None)):
            yield Touch(file, write=True)
        elif word == "-files0-from":
            yield Doubt("its folders come from a file")
        elif word in _FIND_RUNS:
            inner: list[Argument] = []
            for item in rest:
                if item.value == ";" or (item.value == "+" and inner and inner[-1].value == "{}"):
                    break
                inner.append(item)
            if word.endswith("dir"):
                yield Doubt("it runs a command in each folder that it finds")
            for start in starts if inner else ():
                yield Run(tuple(_with_found(item, start, names) for item in inner))


def _with_found(argument: Argument, start: Argument, names: tuple[str, ...]) -> Argument:
    if argument.value == "{}":
        return replace(start, text="{}", source=argument.source, found_by=names)
    return replace(argument, known=False) if "{}" in argument.value else argument
