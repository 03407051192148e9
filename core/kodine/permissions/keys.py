"""The names that a rule may use, so that configuration can be checked without loading a tool."""

TOOLS_BY_KEY: dict[str, tuple[str, ...]] = {
    "read": ("read_file",),
    "list": ("list_files",),
    "glob": ("list_files",),
    "grep": ("search_files",),
    "edit": ("write_file", "edit_file", "write", "patch"),
    "bash": ("run_command",),
    "lsp": ("find_symbols", "document_symbols"),
    "task": ("parallel_explore",),
    "todowrite": ("todoread",),
    "clone_repo": (),
    "skill": (),
    "question": (),
    "webfetch": (),
    "websearch": (),
    "external_directory": (),
    "doom_loop": (),
}
KNOWN_NAMES = tuple(dict.fromkeys(n for key, tools in TOOLS_BY_KEY.items() for n in (key, *tools)))
KEYS_WITHOUT_TARGETS = ("todowrite", "todoread", "question")
