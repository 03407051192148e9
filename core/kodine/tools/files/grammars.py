"""Which of ast-grep's grammars reads a file. It panics on a name that it does not know."""

import os

_SUFFIXES = {
    "bash": ".sh .bash .bats .ksh .zsh",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .c++ .h .hh .hpp .hxx .cu .ino",
    "csharp": ".cs",
    "css": ".css",
    "dart": ".dart",
    "elixir": ".ex .exs",
    "go": ".go",
    "haskell": ".hs",
    "hcl": ".hcl .tf .tfvars",
    "html": ".html .htm .xhtml",
    "java": ".java",
    "javascript": ".js .cjs .mjs .jsx",
    "json": ".json",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "nix": ".nix",
    "php": ".php",
    "python": ".py .pyi .pyw .bzl",
    "ruby": ".rb .rake .gemspec",
    "rust": ".rs",
    "scala": ".scala .sc .sbt",
    "solidity": ".sol",
    "swift": ".swift",
    "tsx": ".tsx",
    "typescript": ".ts .cts .mts",
    "yaml": ".yaml .yml",
}
GRAMMARS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def grammar_for(path: str, pattern: str) -> str | None:
    grammar = GRAMMARS.get(os.path.splitext(path)[1].lower())
    # HTML's grammar takes a script for plain text, so it serves only a pattern for a tag.
    return None if grammar == "html" and not pattern.lstrip().startswith("<") else grammar
