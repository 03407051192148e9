"""The names that a rule may use, so that configuration can be checked without loading a tool."""

KEYS_OF_PATHS = ("read", "list", "glob", "grep", "edit", "external_directory")
"""The keys whose patterns are always paths."""

TOOLS_BY_KEY: dict[str, tuple[str, ...]] = {
    "read": ("read_file", "list_changes"),
    "list": ("list_files",),
    "glob": ("list_files",),
    "grep": ("search_files",),
    "edit": (
        *("write_file", "edit_file", "apply_patch", "undo_changes", "write", "patch"),
        *("replace_in_files", "rename_symbol", "edit_symbol", "move_file", "move_symbol"),
    ),
    "bash": ("run_command", "run_tests"),
    "lsp": (
        *("search_code", "find_symbols", "document_symbols"),
        *("find_definition", "find_references"),
        *("find_implementations", "find_callees", "trace_call_chains"),
        *("calculate_complexity", "find_dead_code"),
        *("project_map", "change_impact", "diagnostics"),
    ),
    "task": ("parallel_explore",),
    "todowrite": ("todoread",),
    "clone_repo": (),
    "job": ("stop_job",),
    "backlog": (),
    "skill": (),
    "question": ("plan_exit",),
    "webfetch": ("fetch_page",),
    "websearch": ("web_search",),
    "external_directory": (),
    "doom_loop": (),
}
TOOL_SEARCH = "search_tools"
"""Rules may name it. It permits nothing of its own, so it is not among the permissions above."""
READ_RESULT = "read_result"
"""The same holds for the tool that shows an agent a result that was dropped."""
KNOWN_NAMES = (
    *dict.fromkeys(name for key, tools in TOOLS_BY_KEY.items() for name in (key, *tools)),
    TOOL_SEARCH,
    READ_RESULT,
)
_ONLY_KEYS = (
    *("read", "list", "glob", "grep", "edit", "write", "patch", "bash", "lsp"),
    *("webfetch", "websearch", "doom_loop", "external_directory"),
)
TOOL_NAMES = frozenset(KNOWN_NAMES).difference(_ONLY_KEYS)
KEYS_WITHOUT_TARGETS = ("todowrite", "todoread", "question", TOOL_SEARCH, READ_RESULT)
