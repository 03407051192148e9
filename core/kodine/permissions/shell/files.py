"""Which arguments of a program are files, and which of those it writes."""

import ntpath
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from kodine.permissions.shell.effects import Doubt, Effect, Inert, Touch
from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.findings import Below
from kodine.permissions.shell.options import Options, split_options
from kodine.permissions.shell.programs import PROGRAMS, Program

_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://")
_MAX_PATH_LENGTH = 1024
_MAX_AWK_LENGTH = 4000
_AWK_STRING = re.compile(r'"(?:\\.|[^"\\\n])*+"')
_AWK_REACHES_OUT = re.compile(r"\bsystem\b|\bgetline\b|\bprintf?\b(?:\([^()]*\)|[^;}\n>|])*+[>|]")
_SED_HARMLESS = re.compile(
    r"""(?: s([^\\\n]) (?:\\.|\[\^?/\]|(?!\1)[^\\])*+\1 (?:\\.|(?!\1)[^\\])*+\1 [gpiImM\d]*+
          | y([^\\\n]) (?:(?:\\.|(?!\2)[^\\])*+\2){2}
          | /(?:\\.|[^/\\])*+/ I? | \\([^\\\n])(?:\\.|(?!\3)[^\\])*+\3
          | [aic\#](?:\\.|[^\n])*+ | [:btT][^;\n]*+ | [\s\d,;$!{}~+=dDgGhHlnNpPqQxzF] )*+""",
    re.VERBOSE | re.DOTALL,
)


def file_effects(
    name: str, arguments: Sequence[Argument], is_folder: Callable[[str], bool]
) -> Iterator[Effect]:
    program = PROGRAMS.get(re.sub(r"^(python|pypy)[\d.]*$", "python", name))
    if name == "dd":
        for argument in arguments:
            if argument.value.startswith(("if=", "of=")):
                yield Touch(argument.after(3), write=argument.value.startswith("of="))
    elif program is None:
        yield from possible_paths(arguments)
    else:
        if name == "tar" and arguments and arguments[0].value.isalpha():
            arguments = [literal("-" + arguments[0].value), *arguments[1:]]
        yield from program_effects(name, program, arguments, is_folder)


def possible_paths(arguments: Sequence[Argument]) -> Iterator[Touch]:
    """Operands, and what follows the start of `--opt=`, `key=`, `@`, `file://` or `-o/`."""
    for argument in arguments:
        word = argument.value
        if "\n" in word or len(word) > _MAX_PATH_LENGTH:
            continue
        if not word.startswith("-") and not _URL.match(word):
            yield Touch(argument, certain=False)
        start = re.match(
            r"(?:[\w.-]+=)*(?:file://|[@<])|(?:[\w.-]+=)+|-\w(?=[./@]|[A-Za-z]:[/\\])@?", word
        )
        if start and not _URL.match(word, start.end()):
            yield Touch(argument.after(start.end()), certain=False)


def program_effects(
    name: str, program: Program, arguments: Sequence[Argument], is_folder: Callable[[str], bool]
) -> Iterator[Effect]:
    options = split_options(
        arguments, program.valued, program.listed_flags, attached=program.attached
    )
    yield from _option_effects(program, options)
    operands = list(options.operands)
    if name == "sed" and operands and not operands[0].value and not options.has("-n"):
        del operands[0]  # The empty suffix of `sed -i ''`, as macOS wants it.
    if program.first_is_text and not options.has(program.unless):
        scripts, operands = operands[:1], operands[1:]
    else:
        scripts = options.values("-e --expression --source")
    if _script_reaches_out(name, "\n".join(script.value for script in scripts)):
        yield Doubt("its script may run commands or open other files")
    below = _below(name, program, options)
    # If a word here stands for several files, all but the first become operands.
    for text in (*scripts, *options.values(f"{program.text} {program.filters}")):
        if text.pattern or text.found_by is not None:
            yield Touch(text, certain=False, below=below)
    # If xargs is given no names, it runs its command without any.
    may_have_none = all(operand.found_by is not None and not operand.text for operand in operands)
    searches_here = program.searches_here and (below != "none" or name in ("ls", "du", "tree"))
    if may_have_none and searches_here:
        operands.append(literal("."))
    role = "write" if options.has(program.in_place) else program.operands
    if role == "maybe":
        yield from (replace(touch, below=below) for touch in possible_paths(operands))
    elif role in ("copy", "move", "link"):
        yield from _copies(role, options, operands, below, is_folder)
    elif role == "archive":
        yield from _archive(options)
    else:
        names = _name_filter(name, program, options)
        follows_links = name == "diff" or options.has(program.follows_links)
        for place, operand in enumerate(operands):
            write = role == "write" or role == f"write {place + 1}"
            yield Touch(operand, write, True, below, names, follows_links)


def _option_effects(program: Program, options: Options) -> Iterator[Effect]:
    if options.has(program.runs):
        yield Doubt("one of its options names a program or a list of files")
    yield from map(Touch, options.values(program.reads))
    yield from (Touch(file, write=True) for file in options.values(program.writes))
    yield from (Inert(text) for text in options.values(program.messages) if text.is_one_word)
    for data in options.values(program.data):
        if found := re.match(r"[\w.-]*=?[@<]([^;]+)", data.value):
            yield Touch(replace(data, value=found[1], pattern=None))
    listed = f"{program.valued} {program.attached}".split()
    yield from possible_paths([v for name, v in options.given if v and name not in listed])


def _script_reaches_out(name: str, script: str) -> bool:
    if name.endswith("awk"):
        if len(script) > _MAX_AWK_LENGTH:
            return True
        return bool(_AWK_REACHES_OUT.search(_AWK_STRING.sub('""', script)))
    return name.endswith("sed") and not _SED_HARMLESS.fullmatch(script)


def _below(name: str, program: Program, options: Options) -> Below:
    if name == "rg":
        if options.has("--files"):
            return "none"
        # A glob or a type overrides the rule that skips hidden files. Type `sh` has `.env`.
        globs = [glob for glob in options.values("-g --glob") if not glob.value.startswith("!")]
        if globs or any(kind.value in ("sh", "all") for kind in options.values("-t --type")):
            return "all"
    # GNU grep takes any unambiguous start of `recurse`.
    by_value = any(value.value.startswith("rec") for value in options.values("-d --directories"))
    return "all" if by_value or options.has(program.recursive) else program.below


def _name_filter(program_name: str, program: Program, options: Options) -> tuple[str, ...]:
    """The globs that every searched file's name matches one of. Empty if there are none."""
    selecting = [o for o, _ in options.given if o in ("--include", "--exclude", "--exclude-from")]
    # Unless `--include` comes first, GNU grep also searches the files that match no glob.
    if selecting[:1] not in ([], ["--include"]) or options.has("--iglob --glob-case-insensitive"):
        return ()
    globs = [glob.value for glob in options.values(program.filters)]
    names = [glob for glob in globs if not glob.startswith("!")]
    if program_name == "rg":
        names = [re.sub(r"^[^{\[]*/", "", name) for name in names]
    expanded: list[str] = []
    for name in names:
        choice = re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", name)
        expanded += [choice[1] + c + choice[3] for c in choice[2].split(",")] if choice else [name]
    return () if any(re.search(r"[/{\[\\]", name) for name in expanded) else tuple(expanded)


def copy_touches(
    source: Argument, target: Argument, is_folder: Callable[[str], bool], *, moves: bool
) -> Iterator[Touch]:
    """The files of a copy or a move that has no options."""
    return _copies("move" if moves else "copy", Options((), ()), [source, target], "all", is_folder)


def _copies(
    role: str,
    options: Options,
    operands: list[Argument],
    below: Below,
    is_folder: Callable[[str], bool],
) -> Iterator[Touch]:
    folders = options.values("-t --target-directory")
    if folders or len(operands) < 2:
        sources, target = operands, folders[-1] if folders else literal(".")
    else:
        *sources, target = operands
    into_folder = not options.has("-T --no-target-directory") and (
        bool(folders) or len(sources) > 1 or target.value.endswith("/") or is_folder(target.value)
    )
    if not (into_folder and target.is_exact):
        yield Touch(target, write=True, below=below)
        into_folder = False
    for source in sources:
        yield Touch(source, write=role == "move", below=below)
        if into_folder:
            name = "*" if source.found_by is not None else source.value.rstrip("/")
            # On Windows a backslash ends a folder's name too.
            for last in dict.fromkeys((posixpath.basename(name), ntpath.basename(name))):
                copy = posixpath.join(target.value, last)
                yield Touch(replace(target, value=copy), write=True, below=below)
        if role == "link" and options.has("-s --symbolic") and source.known:
            # A relative link is read from the folder that it is in.
            folder = target.value if into_folder else posixpath.dirname(target.value)
            yield Touch(literal(posixpath.join(folder, source.value)))


def _joined(folder: str, name: str) -> str:
    return name if re.match(r"[A-Za-z]:[/\\]", name) else posixpath.join(folder, name)


def _archive(options: Options) -> Iterator[Touch]:
    packs = options.has("-c --create -r --append -u --update")
    folder = reduce(_joined, (value.value for value in options.values("-C --directory")), ".")
    yield from (Touch(file, write=packs) for file in options.values("-f --file"))
    if options.has("-x --extract --get") and not options.has("-O --to-stdout"):
        yield Touch(literal(folder), write=True)
    for member in options.operands if packs else ():
        if folder != ".":
            member = replace(member, value=_joined(folder, member.value), pattern=None)
        yield Touch(member, write=options.has("--remove-files"), below="all")
