"""TypeScript and JavaScript, with JSX. One binder serves both."""

import re
from dataclasses import replace

from kodine.index.syntax.language import Language, dotted_path

_RULES = "kodine.index.languages.typescript.support:TypeScriptSupport"
# Names such as `util`, `events` and `constants` are left out, since projects use them too.
_NODE_MODULES = frozenset({"assert", "child_process", "crypto", "fs", "os", "path", "zlib"})
_LIKE_VUE = ("@vue/composition-api", "@nuxtjs/composition-api", "vue-demi")


def _module_path(path: str) -> str:
    return dotted_path(path).removesuffix(".d").removesuffix(".index")


def _is_node_module(name: str) -> bool:
    return name.startswith("node:") or name.partition("/")[0] in _NODE_MODULES


def _package_of(module: str) -> str:
    return "vue" if module in _LIKE_VUE else module


def _kebab_case(name: str) -> list[str]:
    """Templates write `<user-card :is-busy>` for `UserCard` and `isBusy`."""
    dashed = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name)
    return [dashed.lower()] if dashed != name else []


TYPESCRIPT = Language(
    name="TypeScript",
    suffixes=(".ts", ".tsx", ".mts", ".cts"),
    support_class=_RULES,
    testing_class="kodine.index.languages.typescript.testing:TypeScriptTesting",
    module_path=_module_path,
    family="web",
    is_standard_module=_is_node_module,
    package_of=_package_of,
    library_folders=("/node_modules/",),
    template_names=_kebab_case,
)
JAVASCRIPT = replace(TYPESCRIPT, name="JavaScript", suffixes=(".js", ".jsx", ".mjs", ".cjs"))
