"""Finds what a Vue component uses with no import: global components, and Nuxt's composables."""

from __future__ import annotations

import re
from posixpath import basename, dirname, join, normpath
from typing import TYPE_CHECKING

from kodine.index.languages.components.spelling import kebab_case, pascal_case
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import upwards
from kodine.index.resolver.values import UNKNOWN, Resolution, among, merge
from kodine.index.syntax import expressions as e
from kodine.index.syntax.unit import SourceUnit

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver

_NUXT_CONFIGS = ("nuxt.config.ts", "nuxt.config.js", "nuxt.config.mjs")
_COMPOSABLES = re.compile(r"(?:app/|src/|shared/)?(?:composables|utils)/[^/]+")
# unplugin-vue-components writes such a list, and projects commit it.
_LISTS = ("components.d.ts", "types/components.d.ts", "src/components.d.ts")
_LISTED = re.compile(r"""(\w+)['"]?: typeof import\(['"](\.[^'"]+)['"]\)\[['"]default""")


def global_component(name: str, user: SourceUnit, resolver: Resolver) -> Resolution:
    """The component that a tag names. A file that only has the right name is a guess."""
    paths, is_sure = resolver.project.ask(_component_files, name, dirname(user.path))
    modules = [unit.module for path in paths if (unit := resolver.project.unit(path))]
    return among(modules, is_guess=not is_sure) if modules else UNKNOWN


def auto_imported(name: str, user: SourceUnit, resolver: Resolver) -> Resolution:
    """What a name refers to that its file does not declare."""
    home = resolver.project.ask(_nuxt_home, dirname(user.path))
    units = () if home is None else resolver.project.defining(name, user.syntax.language)
    prefix = join(home or "", "")
    exported = [
        resolver.modules.export(resolver.modules.module_of(unit), name, e.VALUE)
        for unit in units
        if unit.path.startswith(prefix) and _COMPOSABLES.fullmatch(unit.path, len(prefix))
    ]
    if found := [resolution for resolution in exported if resolution.found]:
        return merge(found)._replace(is_guess=len(found) > 1)
    return resolver.names.resolution(e.Name(name, user, user.scope.end - 1, e.VALUE))


def global_names(path: str, layout: Layout) -> list[str]:
    """The names under which a component's file may be used with no import, in Pascal case."""
    listed = [name for name, file in _listed(dirname(path), layout).items() if file == path]
    nuxt = _nuxt_name(path, layout)
    return sorted({_own_name(path), *listed, *([nuxt, f"Lazy{nuxt}"] if nuxt else [])})


def _component_files(name: str, folder: str, layout: Layout) -> tuple[list[str], bool]:
    """The files that a tag in a folder may name, and whether that is sure."""
    if (listed := _listed(folder, layout).get(name)) in layout.paths:
        return [listed], True
    paths = layout.memoize("vue components", lambda: _by_global_name(layout)).get(name, [])
    home = _nuxt_home(folder, layout)
    in_nuxt = [
        path
        for path in paths
        if _nuxt_name(path, layout) in (name, name.removeprefix("Lazy"))
        if _nuxt_home(dirname(path), layout) == home
    ]
    return in_nuxt or paths, len(in_nuxt) == 1


def _by_global_name(layout: Layout) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for path in sorted(path for path in layout.paths if path.endswith(".vue")):
        for name in global_names(path, layout):
            named.setdefault(name, []).append(path)
    return named


def _listed(folder: str, layout: Layout) -> dict[str, str]:
    """By name, the files of the components in the nearest generated list."""

    def read() -> dict[str, str]:
        places = (join(above, name) for above in upwards(folder) for name in _LISTS)
        if (path := next((place for place in places if place in layout.paths), None)) is None:
            return {}
        entries = layout.memoize(
            ("vue list", path), lambda: _LISTED.findall(layout.text(path) or "")
        )
        return {name: normpath(join(dirname(path), file)) for name, file in entries}

    return layout.memoize(("vue list for", folder), read)


def _own_name(path: str) -> str:
    stem = basename(path).partition(".")[0]
    return pascal_case(basename(dirname(path)) if stem == "index" else stem)


def _nuxt_home(folder: str, layout: Layout) -> str | None:
    """The root of the Nuxt application that a folder belongs to."""
    configs = (join(above, name) for above in upwards(folder) for name in _NUXT_CONFIGS)
    return next((dirname(config) for config in configs if config in layout.paths), None)


def _nuxt_name(path: str, layout: Layout) -> str:
    """Nuxt puts the folders below `components/` before a name, unless it starts with them."""
    home = _nuxt_home(dirname(path), layout)
    inside = path.removeprefix(join(home or "", "")).removeprefix("app/").removeprefix("src/")
    if home is None or not inside.startswith("components/"):
        return ""
    *folders, file = inside.removeprefix("components/").removeprefix("global/").split("/")
    stem = file.partition(".")[0]
    prefix = [word for folder in folders for word in kebab_case(folder).split("-")]
    own = [] if stem == "index" else kebab_case(stem).split("-")
    repeated = (at for at in range(len(prefix)) if prefix[at:] == own[: len(prefix) - at])
    return pascal_case("-".join([*prefix[: next(repeated, None)], *own]))
