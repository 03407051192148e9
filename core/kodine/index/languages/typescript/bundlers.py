"""The import aliases of Vite, webpack, SvelteKit, Nuxt and Deno.

A configuration that is a program is read as data, and never run.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname, join

from tree_sitter import Node

from kodine.index.languages import language_of
from kodine.index.languages.typescript import manifests
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, texts, upwards
from kodine.index.resolver.support import support_of
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.index.syntax.unit import SourceUnit

_CONFIG_FILE = re.compile(r"(?:^|/)(vite|vitest|webpack|svelte|nuxt)\.config\.[cm]?[jt]s$")
_OWN_FOLDER = ("__dirname", "import.meta.dirname", "import.meta.url", "process.cwd()")
# A regular expression that is only a fixed start, as in /^~/ or /^@\/(.*)$/.
_FIXED_START = re.compile(r"/\^((?:[\w@~#-]|\\[/$.])+)(\(\.[*+]\)\$?)?/")
_MAX_DEPTH = 12

_Patterns = dict[str, list[str]]
"""As tsconfig's `paths`, with targets that are relative to the root."""


def aliased(name: str, folder: str, layout: Layout) -> list[str]:
    """The places where the nearest aliases send an import that is written in `folder`."""
    nearest = next(filter(None, (_kept(above, layout) for above in upwards(folder))), {})
    return manifests.best_targets(name, nearest)


def _kept(folder: str, layout: Layout) -> _Patterns:
    return layout.memoize(("web aliases", folder), lambda: _patterns(folder, layout))


def _patterns(folder: str, layout: Layout) -> _Patterns:
    scripts: dict[str, _Script] = {}
    for path in layout.in_folder(folder):
        if (tool := _CONFIG_FILE.search(path)) and (unit := _parsed(path, layout)):
            scripts[tool[1]] = _Script(unit)
            for fault in support_of(unit).conventions().faults(unit, (0, 0))[:1]:
                layout.broken_settings[path] = f"line {fault.line}: {fault.message}"
    written = [alias for script in scripts.values() for alias in script.aliases()]
    patterns: _Patterns = {}
    for pattern, target in (*written, *_of_frameworks(folder, scripts, layout)):
        # To a bundler, a path that starts with a slash starts at the folder of its configuration.
        patterns.setdefault(pattern, []).append(join(folder, target.lstrip("/")))
    return patterns | _of_deno(folder, layout)


def _parsed(path: str, layout: Layout) -> SourceUnit | None:
    language, text = language_of(path), layout.text(path)
    with suppress(UnparsableError):
        return parse(language, path, text.encode()) if language and text else None
    return None


def _of_frameworks(
    folder: str, scripts: dict[str, "_Script"], layout: Layout
) -> Iterator[tuple[str, str]]:
    """The aliases that a framework writes into a generated tsconfig.json, which may be absent."""
    tsconfig = manifests.document(join(folder, "tsconfig.json"), layout) or manifests.document(
        join(folder, "jsconfig.json"), layout
    )
    generated = " ".join(texts([tsconfig.get("extends"), tsconfig.get("references")]))
    if "svelte" in scripts or ".svelte-kit/" in generated:
        library = scripts["svelte"].path_of("lib") if "svelte" in scripts else None
        yield from _with_subpaths("$lib", library or "src/lib")
    if "nuxt" in scripts or ".nuxt/" in generated:
        sources = scripts["nuxt"].path_of("srcDir") if "nuxt" in scripts else None
        for alias in ("~", "@"):
            for place in [sources] if sources else ["app", "."]:
                yield from _with_subpaths(alias, place)
        for alias, place in (("~~", "."), ("@@", "."), ("#shared", "shared")):
            yield from _with_subpaths(alias, place)


def _of_deno(folder: str, layout: Layout) -> _Patterns:
    patterns: _Patterns = {}
    files = [join(folder, name) for name in ("deno.json", "deno.jsonc")]
    maps = texts([manifests.document(file, layout).get("importMap") for file in files])
    for file in (*files, *(join(folder, path) for path in maps if path.startswith("."))):
        for key, target in table(manifests.document(file, layout), "imports").items():
            if isinstance(target, str) and target.startswith("."):
                star = "*" if key.endswith("/") else ""
                patterns[key + star] = [join(dirname(file), target + star)]
    return patterns


def _with_subpaths(alias: str, target: str) -> list[tuple[str, str]]:
    if alias.endswith("$"):
        # This is how webpack marks an alias that has no subpaths.
        return [(alias.removesuffix("$"), target)]
    alias, target = alias.removesuffix("*").rstrip("/"), target.removesuffix("*")
    return [(alias, target), (f"{alias}/*", join(target, "*"))]


class _Script:
    """A configuration file in JavaScript or TypeScript."""

    def __init__(self, unit: SourceUnit) -> None:
        self._text = unit.source.text
        self._values: dict[str, list[Node]] = {}
        """By name, the values of the file's properties and variables."""
        self._variables: dict[str, Node] = {}
        waiting = [unit.root]
        for node in waiting:
            waiting += node.named_children
            value = node.child_by_field_name("value")
            if value is not None and node.type in ("pair", "variable_declarator"):
                self._values.setdefault(self._key(node), []).append(value)
                if node.type == "variable_declarator":
                    self._variables.setdefault(self._key(node), value)

    def path_of(self, key: str) -> str | None:
        """The path that the first property of this name holds."""
        return next(filter(None, map(self._path, self._values.get(key, ()))), None)

    def aliases(self) -> Iterator[tuple[str, str]]:
        """Each pattern with its target, from an object or from a list of `find` entries."""
        for listed in self._values.get("alias", ()):
            for entry in parts(self._variables.get(self._text(listed), listed)):
                if entry.type == "object":
                    yield from self._find_entry(entry)
                elif target := self._path(entry.child_by_field_name("value")):
                    yield from _with_subpaths(self._key(entry), target)

    def _find_entry(self, entry: Node) -> list[tuple[str, str]]:
        fields = {self._key(pair): pair.child_by_field_name("value") for pair in parts(entry)}
        find, target = self._text(fields.get("find")), self._path(fields.get("replacement"))
        if not find or not target:
            return []
        if start := _FIXED_START.fullmatch(find):
            rest = target.replace("$1", "*") if start[2] else f"{target}*"
            return [(start[1].replace("\\", "") + "*", rest)]
        return _with_subpaths(find[1:-1], target) if find[0] in "'\"" else []

    def _key(self, entry: Node) -> str:
        return self._text(first_part(entry)).strip("'\"")

    def _path(self, node: Node | None, depth: int = 0) -> str | None:
        """The path that an expression builds, from the file's folder. None if it is unknown."""
        if node is None or depth > _MAX_DEPTH:
            return None
        text, separator = self._text(node), ""
        if text in _OWN_FOLDER:
            return "."
        match node.type:
            case "string_fragment":
                return text
            case "identifier":
                return self._path(self._variables.get(text), depth + 1)
            case "member_expression" if text.endswith(".pathname"):
                return self._path(first_part(node), depth + 1)
            case "call_expression" | "new_expression":
                # `resolve`, `join`, `URL` and helpers made of them all join their arguments.
                pieces, separator = parts(node.child_by_field_name("arguments")), "/"
            case "string" | "template_string" | "template_substitution" | "binary_expression":
                pieces = parts(node)
            case _:
                return None
        paths = [self._path(piece, depth + 1) for piece in pieces]
        return None if None in paths else separator.join(filter(None, paths))
