"""The child process that matches a syntax pattern with ast-grep, and prints the answer as JSON.

Its argument is the request. The texts lie beside it, named by their numbers. A parser that
crashes or runs long ends only this process.
"""

import json
import re
import sys
from itertools import count
from pathlib import Path
from typing import Any

from ast_grep_py import Config, SgRoot

from kodine.errors import ToolError
from kodine.tools.files.syntax_rewriting import METAVARIABLE, Rewriter, span_of
from kodine.workspace.text import scrub

# On its own, `f(x)` is a conversion or a declaration in these languages, and never a call.
_CALL_CONTEXTS = {
    "go": "func _() {{ {} }}",
    "c": "void _() {{ {}; }}",
    "dart": "void _() {{ {}; }}",
}


def answer(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    """For each text with a match: its number, its matches, and those that cannot be replaced."""
    pattern, replacement = request["pattern"].strip(), request["replacement"]
    if replacement is not None:
        _check_metavariables(pattern, replacement)
        pattern = _with_every_metavariable_named(pattern)
    rules = {grammar: _rule(pattern, grammar) for grammar in set(request["grammars"])}
    files = []
    for number, grammar in enumerate(request["grammars"]):
        if (rule := rules[grammar]) is None:
            continue
        text = (folder / str(number)).read_bytes().decode(errors="surrogateescape")
        # Offsets count characters, and each byte that is not UTF-8 becomes one character.
        nodes = SgRoot(scrub(text), grammar).root().find_all(rule)
        if nodes and replacement is None:
            files.append([number, [span_of(node) for node in nodes], []])
        elif nodes:
            files.append([number, *Rewriter(text, pattern, replacement).rewrite(nodes)])
    if not files and not any(rules[g] and _is_code(pattern, g) for g in rules):
        raise ToolError(f"The pattern is not valid {' or '.join(sorted(rules))}.")
    return {"files": files, "error": ""}


def _check_metavariables(pattern: str, replacement: str) -> None:
    known = {found["name"] for found in METAVARIABLE.finditer(pattern)} - {None, "_"}
    for found in METAVARIABLE.finditer(replacement):
        if found["name"] not in known:
            raise ToolError(f"The replacement has {found[0]}, which the pattern does not name.")


def _with_every_metavariable_named(pattern: str) -> str:
    """Names `$_` and `$$$`, since a rewrite must account for all that a match holds."""
    numbers = count()

    def named(found: re.Match[str]) -> str:
        if found["name"] and not found["name"].startswith("_"):
            return found[0]
        return f"{found['dollars'] or found[0]}UNNAMED_{next(numbers)}"

    return METAVARIABLE.sub(named, pattern)


def _rule(pattern: str, grammar: str) -> Config | None:
    """None if the grammar does not take the pattern."""
    form: Any = pattern
    if context := _CALL_CONTEXTS.get(grammar):
        code = context.format(pattern)
        call = SgRoot(_as_code(code), grammar).root().find(kind="call_expression")
        if call is not None and call.text() == _as_code(pattern):
            form = {"context": code, "selector": "call_expression"}
    rule = Config(rule={"pattern": form})
    try:
        SgRoot("", grammar).root().find(rule)
    except RuntimeError:
        return None
    return rule


def _is_code(pattern: str, grammar: str) -> bool:
    """False only where the pattern is plainly broken: it has an error and an unclosed bracket."""
    is_balanced = all(
        pattern.count(left) == pattern.count(right) for left, right in ("()", "[]", "{}")
    )
    return is_balanced or SgRoot(_as_code(pattern), grammar).root().find(kind="ERROR") is None


def _as_code(pattern: str) -> str:
    return METAVARIABLE.sub("name", pattern)


def main() -> None:
    request = Path(sys.argv[1])
    try:
        reply = answer(json.loads(request.read_text()), request.parent)
    except ToolError as error:
        reply = {"error": str(error)}
    sys.stdout.write(json.dumps(reply))


if __name__ == "__main__":
    main()
