"""The built-in declarations of widely used packages, kept in each language's `stubs/` folder."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from kodine.index.syntax.rules import SyntaxRules


def package_stub(rules: SyntaxRules, module: str) -> Traversable | None:
    """The stub that stands for an imported module, if there is one."""
    package = rules.language.package_of(module)
    return _stubs(type(rules).__module__.rpartition(".")[0]).get(f"{package}.txt")


@cache
def _stubs(language_package: str) -> Mapping[str, Traversable]:
    folder = files(language_package) / "stubs"
    return {stub.name: stub for stub in folder.iterdir()} if folder.is_dir() else {}
