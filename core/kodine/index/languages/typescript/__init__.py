"""TypeScript and JavaScript, with JSX. One reader serves both."""

from kodine.index.languages.base import Language, dotted_path

_RULES = "kodine.index.languages.typescript.rules:TypeScriptRules"


def _module_path(path: str) -> str:
    return dotted_path(path).removesuffix(".d").removesuffix(".index")


TYPESCRIPT = Language(
    "TypeScript", (".ts", ".tsx", ".mts", ".cts"), _RULES, module_path=_module_path, family="web"
)
JAVASCRIPT = Language(
    "JavaScript", (".js", ".jsx", ".mjs", ".cjs"), _RULES, module_path=_module_path, family="web"
)
