"""Go."""

from kodine.index.languages.base import Language

GO = Language(
    name="Go",
    suffixes=(".go",),
    rules_class="kodine.index.languages.go.rules:GoRules",
    module_path=lambda path: path.rpartition("/")[0].replace("/", "."),
)
