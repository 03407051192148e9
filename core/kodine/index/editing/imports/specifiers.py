"""The path by which a TypeScript or JavaScript file imports another, in the project's style.

A candidate is used only if the resolver's own rules lead from it to the file.
"""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kodine.index.languages.typescript import manifests
from kodine.index.languages.typescript.bundlers import aliased
from kodine.index.languages.typescript.installed import is_relative
from kodine.index.languages.typescript.modules import find_files
from kodine.index.languages.typescript.tsconfig import configured
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import upwards

_COMPILED = {".ts": ".js", ".tsx": ".js", ".d.ts": ".js", ".mts": ".mjs", ".cts": ".cjs"}
# The scripts among these are for ignored files, such as generated ones, which the index lacks.
_OPTIONAL_SUFFIXES = ("", ".json", ".vue", "/index.vue", ".svelte", ".ts", ".js", "/index.ts")
_REQUIRED_SUFFIXES = (".mts", ".cts", ".mjs", ".cjs")


class Example(NamedTuple):
    """An import whose style is to be followed."""

    specifier: str
    target: str


def find_target(
    specifier: str, folder: str, layout: Layout, exists: Callable[[str], bool]
) -> str | None:
    """The project's file that an import in `folder` names, be it a source file or an asset."""
    if sources := find_files(specifier, folder, layout):
        return sources[0]
    places = [posixpath.join(folder, specifier)]
    if not is_relative(specifier):
        places = [
            *configured(specifier, folder, layout),
            *aliased(specifier, folder, layout),
            *manifests.in_packages(specifier, folder, layout),
        ]
    guesses = (posixpath.normpath(place) + end for place in places for end in _OPTIONAL_SUFFIXES)
    return next(filter(exists, guesses), None)


def examples_of(specifiers: Iterable[str], folder: str, layout: Layout) -> list[Example]:
    """Those of a file's imports that name the project's source files."""
    found = ((name, find_files(name, folder, layout)) for name in dict.fromkeys(specifiers))
    return [Example(name, files[0]) for name, files in found if files]


def specifier_like(target: str, folder: str, layout: Layout, examples: list[Example]) -> str:
    """How a file in `folder` would import `target`, given how it imports other files."""

    def likeness(example: Example) -> tuple[bool, int]:
        shared = posixpath.commonprefix([example.target, target]).count("/")
        return example.target == target, shared

    ranked = sorted(examples, key=likeness, reverse=True)
    for example in ranked[:1]:
        is_same = example.target == target
        if is_same and leads_to(example.specifier, folder, layout, target):
            return example.specifier
    return specifier_for(target, folder, layout, ranked)


def specifier_for(target: str, folder: str, layout: Layout, examples: list[Example]) -> str:
    """Follows the first example in its suffix and in being relative, as far as that works."""
    paths = list(_spellings(target, examples))
    wants_alias = bool(examples) and not is_relative(examples[0].specifier)
    package = _package_of(posixpath.dirname(target), layout)
    is_foreign = package != _package_of(folder, layout)
    prefixes = [
        prefix
        for example in examples
        if (wants_alias or is_foreign) and not is_relative(example.specifier)
        for prefix in _prefixes(example.specifier)
    ]
    prefixes += [f"{package}/"] if is_foreign and package else []
    for path in paths:
        steps = path.split("/")
        tails = ["/".join(steps[at:]) for at in range(len(steps), -1, -1)]
        candidates = [(p + tail).rstrip("/") for p in dict.fromkeys(prefixes) for tail in tails]
        for candidate in (*candidates, relative_path(path, folder)):
            if candidate and leads_to(candidate, folder, layout, target):
                return candidate
    return relative_path(paths[0], folder)


def leads_to(specifier: str, folder: str, layout: Layout, target: str) -> bool:
    if find_target(specifier, folder, layout, target.__eq__) != target:
        return False
    if is_relative(specifier) and target.endswith(_REQUIRED_SUFFIXES):
        # The resolver tries these suffixes, which Node does not.
        return specifier.endswith(_REQUIRED_SUFFIXES)
    package, inner = manifests.split_package(specifier)
    for home in manifests.homes(package, folder, layout)[:1]:
        # The resolver looks behind a package's `exports`, which a compiler does not.
        if manifests.document(posixpath.join(home, "package.json"), layout).get("exports"):
            return bool(manifests.exported(home, inner, layout))
    return True


def relative_path(path: str, folder: str) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{folder}")
    return relative if is_relative(relative) else f"./{relative}"


def split_suffix(path: str) -> tuple[str, str]:
    return (path[:-5], ".d.ts") if path.endswith(".d.ts") else posixpath.splitext(path)


def _spellings(target: str, examples: list[Example]) -> Iterator[str]:
    """The target's path with the endings that an import may give it, the best first."""
    stem, suffix = split_suffix(target)
    is_script = suffix in manifests.SUFFIXES
    # An asset is always written in full, and so tells nothing of how a script is.
    alike = [e for e in examples if e.target.endswith(manifests.SUFFIXES if is_script else suffix)]
    written, named = alike[0] if alike else ("", "")
    written_name = posixpath.basename(written)
    named_stem, named_suffix = split_suffix(posixpath.basename(named))
    names_compiled_file = bool(alike) and written_name.startswith(f"{named_stem}.")
    if alike and written_name == named_stem + named_suffix:
        yield target
    elif names_compiled_file or suffix in _REQUIRED_SUFFIXES:
        yield stem + _COMPILED.get(suffix, suffix)
    elif is_script or alike:
        if posixpath.basename(stem) == "index" and written_name != "index":
            yield posixpath.dirname(stem)
        yield stem
    yield target


def _prefixes(specifier: str) -> list[str]:
    """The starts of a specifier that may be an alias or a package, the longest first."""
    steps = specifier.split("/")
    return ["".join(f"{step}/" for step in steps[:count]) for count in (2, 1, 0)]


def _package_of(folder: str, layout: Layout) -> str:
    """The name in the nearest package.json."""
    for above in upwards(folder):
        if name := manifests.document(posixpath.join(above, "package.json"), layout).get("name"):
            return str(name)
    return ""
