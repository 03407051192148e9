"""The syntax errors of JSON, TOML and YAML files, and of the JSON of a notebook."""

import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable

from kodine.config.jsonc import without_extensions
from kodine.index.checks.differences import shared_ends
from kodine.index.resolver.conventions import Fault
from kodine.index.syntax.parsing import TOO_COMPLEX, UnparsableError, decode_source

_WITH_COMMENTS = re.compile(
    r"(?:^|/)(?:\.(?:vscode|devcontainer|zed)/.*|[tj]sconfig[^/]*|\.[^/]*|appsettings[^/]*"
    r"|(?:kodine|opencode|deno|biome|turbo|tslint|typedoc|cspell|devcontainer|pyrightconfig|rush"
    r"|wrangler|renovate|nx|api-extractor|launchSettings|language-configuration)\.json|.*\.jsonc)$"
)
_NEVER_WITH_COMMENTS = ("package.json", "package-lock.json", "composer.json", ".ipynb")
_COMMENT = re.compile(r"(?:^|[\s,{}\[\]])/[/*]", re.MULTILINE)
# `${{ a }}` is plain text to YAML, and so is a mark inside quotes.
_TEMPLATE = re.compile(
    r"""^(?:[^"'#\n]|"[^"\n]*"|'[^'\n]*')*?(?:(?<!\$)\{\{|\{%|<%)|\{\{[^}\n]*"[^}\n]*\}\}""",
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"[:\[,=]\s*(?:\$\{?\w|@[\w.]+@)")
_AFTER_INDENTATION = re.compile(r"\S.*|^[ \t]++(?=#|\r?$)", re.MULTILINE)
_TOML_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_MAX_YAML_CHARACTERS = 200_000
"""Its parser takes about a second for so many."""


def is_data_file(path: str) -> bool:
    return _checker(path) is not None


def data_fault(path: str, data: bytes) -> Fault | None:
    """The first syntax error. It raises UnparsableError for a file that cannot be checked."""
    fault = _fault(path, data)
    return None if fault is None or _is_template(path, data, fault, b"") else fault


def new_data_fault(path: str, before: bytes | None, after: bytes) -> Fault | None:
    """The syntax error of a file that had none. It raises as `data_fault` does."""
    if before and _checker(path) is _yaml_fault:
        excerpt = _yaml_excerpt(before, after)
        if _fault(path, excerpt) is None:
            return None
    fault = _fault(path, after)
    if fault is None or _is_template(path, after, fault, before or b""):
        return None
    return fault if before is None or _fault(path, before) is None else None


def _fault(path: str, data: bytes) -> Fault | None:
    check, text = _checker(path), decode_source(data).removeprefix("\ufeff")
    try:
        return check(path, text) if check and text.strip() else None
    except RecursionError as error:
        raise UnparsableError(TOO_COMPLEX) from error


def _checker(path: str) -> Callable[[str, str], Fault | None] | None:
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in (".json", ".jsonc", ".ipynb", ".webmanifest"):
        return _json_fault
    if suffix in (".yaml", ".yml"):
        return _yaml_fault
    return _toml_fault if suffix == ".toml" else None


def _is_template(path: str, data: bytes, fault: Fault, sound: bytes) -> bool:
    """Whether a tool such as Helm, Jinja or envsubst fills the file in before it is parsed.

    A mark that the version `sound` had as well is no excuse, since that version could be parsed.
    """
    if path.endswith(".ipynb"):
        return False
    text, earlier = data.decode(errors="replace"), sound.decode(errors="replace")
    if len(_TEMPLATE.findall(text)) > len(_TEMPLATE.findall(earlier)):
        return True
    line = "".join(text.split("\n")[fault.line - 1 : fault.line])
    return _PLACEHOLDER.search(re.sub(r'"(?:[^"\\]|\\.)*"', "", line)) is not None


def _json_fault(path: str, text: str) -> Fault | None:
    if (error := _json_error(text)) is None:
        return None
    if not path.endswith(_NEVER_WITH_COMMENTS):
        # Nobody writes a comment by accident, so a file that has one is read as JSONC.
        if _WITH_COMMENTS.search(path) or _COMMENT.search(re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)):
            plain = without_extensions(text)
            error = _json_error(plain) if plain.strip() else None
        elif error.msg == "Extra data" and _has_a_document_a_line(text):
            error = None
    if error is None:
        return None
    return Fault(error.lineno, error.msg.removesuffix(" at").removesuffix(" starting"))


def _has_a_document_a_line(text: str) -> bool:
    return not any(_json_error(line) for line in text.split("\n") if line.strip())


def _json_error(text: str) -> json.JSONDecodeError | None:
    try:
        # Numbers stay text, since Python refuses to convert a very long one.
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error
    return None


def _toml_fault(path: str, text: str) -> Fault | None:
    try:
        tomllib.loads(text)
    except ValueError as error:
        place = _TOML_PLACE.search(str(error))
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        return Fault(line, _TOML_PLACE.sub("", str(error)))
    return None


def _yaml_fault(path: str, text: str) -> Fault | None:
    """It only parses, so any tag passes, and nothing is constructed."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    if len(text) > _MAX_YAML_CHARACTERS:
        raise UnparsableError(f"over {_MAX_YAML_CHARACTERS // 1000} KB of YAML")
    # YAML forbids tabs only as indentation, but this parser refuses them nearly everywhere.
    text = _AFTER_INDENTATION.sub(lambda rest: rest[0].replace("\t", " "), text)
    try:
        with warnings.catch_warnings(action="ignore"):
            for _ in YAML(typ="safe", pure=True).parse(text):
                pass
    except MarkedYAMLError as error:
        # The bracket or the quote that was left open is the better place to point at.
        is_open = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        mark = error.context_mark if is_open and error.context_mark else error.problem_mark
        line = min(mark.line if mark else 0, text.rstrip().count("\n")) + 1
        return Fault(line, ", ".join(filter(None, (error.context, error.problem))))
    except (YAMLError, ValueError, AssertionError) as error:
        return Fault(1, str(error).partition("\n")[0])
    return None


def _yaml_excerpt(before: bytes, after: bytes) -> bytes:
    """The changed entries with one on either side. If these parse, nothing has been broken."""
    head, tail = shared_ends(before, after)
    lines = after.split(b"\n")
    first, last = after.count(b"\n", 0, head), after.count(b"\n", 0, len(after) - tail)
    lost = before.split(b"\n")[first : before.count(b"\n", 0, len(before) - tail) + 1]
    depths = [_depth(line) for line in (*lines[first : last + 1], *lost)]
    depth = min((found for found in depths if found is not None), default=0)
    above = (at for at in reversed(range(first)) if _is_within(lines[at], depth))
    start = next(above, 0)
    depth = min(depth, _depth(lines[start]) or 0)
    below = (at for at in range(last + 1, len(lines)) if _is_within(lines[at], depth))
    end = next(below, len(lines))
    is_sibling = end < len(lines) and _depth(lines[end]) == depth
    return b"\n".join(lines[start : end + is_sibling])


def _depth(line: bytes) -> int | None:
    """Its indentation. None for a blank line or a comment."""
    code = line.lstrip(b" ")
    return None if not code.strip() or code.startswith(b"#") else len(line) - len(code)


def _is_within(line: bytes, depth: int) -> bool:
    own = _depth(line)
    return own is not None and own <= depth
