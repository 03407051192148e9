"""The server's instructions, which tell a client's model when to use Kodine's tools."""

from collections.abc import Collection

from kodine.host import Host

# Codex shows its model only the first 250 characters at first, and Claude Code cuts at 2,048.
_OPENING = (
    "Code tools on a symbol index{abilities}. Prefer them to grep for any function, class or "
    "variable: they resolve types and imports, so they skip namesakes and find aliased uses. "
    "Grep is better for exact text."
)
_ABILITIES = {
    "find_references": "find usages and callers",
    "find_definition": "go to definition",
    "search_code": "search by meaning",
    "rename_symbol": "rename",
}
_USES = {
    "search_code": "where is X handled? Give it words or a whole bug report",
    "find_references": "who calls or uses X? Ask before you change a signature",
    "find_definition": "go to a definition, a library's too",
    "find_symbols": "find a class, function or HTTP route by name",
    "document_symbols": "outline a file without reading it",
    "find_implementations": "subclasses and overrides",
    "trace_call_chains": "how is X reached, over several calls?",
    "project_map": "an overview of an unfamiliar project",
    "change_impact": "the callers and tests that a change affects",
    "diagnostics": "broken names, imports and calls after an edit",
    "rename_symbol": "rename across all files in one call, in place of many edits",
    "move_symbol": "move a definition and update its imports",
    "move_file": "move a file and update its imports",
    "run_tests": "run tests, and get only the counts and the failures",
}
_TAKE_A_SYMBOL = ("find_references", "find_definition", "find_implementations", "rename_symbol")


def instructions(host: Host, listed: Collection[str]) -> str:
    """The instructions of a server that lists these tools. They name no other tool."""
    uses = {name: use for name, use in _USES.items() if name in listed}
    lines = []
    if uses.keys() - {"run_tests"}:
        abilities = ", ".join(words for name, words in _ABILITIES.items() if name in listed)
        lines.append(_OPENING.format(abilities=abilities and f": {abilities}"))
    lines += (f"- {name}: {use}" for name, use in uses.items())
    if any(name in listed for name in _TAKE_A_SYMBOL):
        lines.append('A name is enough to ask: symbol="Cart.total" needs no file or line.')
    if host.options.is_root_fixed:
        lines.append(f"Paths are relative to the project root, {host.root.as_posix()}.")
    else:
        lines.append(f"Paths are relative to your first root, or else to {host.folder.as_posix()}.")
    return "\n".join(lines)
