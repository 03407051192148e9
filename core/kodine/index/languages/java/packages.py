"""Java's packages: the project's first, then those of the JDK and of jars, and last the stub."""

import posixpath
from collections.abc import Iterator, Sequence

from kodine.index.languages.java.libraries.classpath import has_jdk, installed_class
from kodine.index.resolver.layout import Layout, files_named
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.project import Project
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.values import NOTHING, Module, Resolution, among
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import TYPE
from kodine.index.syntax.unit import STUB, SourceUnit

IMPLICIT_PACKAGE = "java.lang"
# The stub has no packages of its own, and holds classes from these.
_STUBBED_PACKAGES = (
    *(IMPLICIT_PACKAGE, "java.io", "java.util"),
    *("java.util.concurrent", "java.util.function", "java.util.stream"),
)


class JavaScoping(Scoping):
    """Lexical scoping, in which a class brings its members."""

    members_in_scope = True
    ordered_locals = True

    def scopes(self) -> Iterator[Scope]:
        """The stub's top level is left to `Packages.library`, which may replace its classes."""
        scopes = super().scopes()
        return (s for s in scopes if s.kind != "module") if self.unit.is_stub else scopes


class Packages(Modules):
    """A module is a package, and its one path is that of the file that asks."""

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        if name.startswith("java.") and not self._project.ask(_has_standard_package, name):
            return Module(name, (STUB,))
        # The importer's path settles which of two classes with one full name is meant.
        return Module(name, (importer.path,))

    def files(self, module: Module, name: str) -> Sequence[SourceUnit]:
        paths = self._project.ask(files_named, f"{name}.java")
        ending = f"{module.name.replace('.', '/')}/{name}.java"
        likely = [path for path in paths if path.endswith(ending)] or list(paths)
        if len(likely) > 1:
            likely.sort(key=lambda path: -len(posixpath.commonprefix([path, module.paths[0]])))
        units = map(self._project.unit, likely)
        if own := [unit for unit in units if unit and unit.package == module.name]:
            return own
        return installed_units(module.name, name, self._project)

    def global_files(self, name: str, user: SourceUnit) -> Sequence[SourceUnit]:
        if found := self.files(Module(user.package, (user.path,)), name):
            return found
        if name.isupper() or name[:1].islower() or user.is_installed or super().library(name):
            return ()
        # A class that is not public may sit in another's file.
        units = self._project.defining(name, self._support.language)
        return [unit for unit in units if unit.package == user.package]

    def library(self, name: str) -> Sequence[Declaration]:
        stubbed = super().library(name)
        if not name[:1].isupper():
            return stubbed
        package = self._project.ask(_standard_package, name, "any" if stubbed else IMPLICIT_PACKAGE)
        for unit in self.files(Module(package, ("",)), name) if package else ():
            if own := [d for d in self.exported(unit, name, TYPE) if d.kind != "import"]:
                return own
        return stubbed

    def export(self, module: Module, name: str, space: int) -> Resolution:
        """The stub stands in for each standard class that the project does not have."""
        resolution = NOTHING if module.paths == (STUB,) else super().export(module, name, space)
        if resolution.found or not module.name.startswith("java."):
            return resolution
        return among(d for d in self.library(name) if d.unit.is_stub and d.space & space)


def installed_units(package: str, name: str, project: Project) -> list[SourceUnit]:
    """The file of a class of the JDK or of a jar, if there is one."""
    path = project.ask(installed_class, package, name) if name[:1].isupper() else None
    unit = project.unit(path) if path else None
    return [unit] if unit else []


def _has_standard_package(name: str, layout: Layout) -> bool:
    folder = f"{name.replace('.', '/')}/"
    return has_jdk(layout) or any(folder in path for path in layout.paths)


def _standard_package(name: str, among: str, layout: Layout) -> str:
    """The package in which the JDK or the project has a class: `among`, or `any` of the stub's."""
    for package in _STUBBED_PACKAGES if among == "any" else (among,):
        ending = f"{package.replace('.', '/')}/{name}.java"
        is_own = any(path.endswith(ending) for path in layout.named(f"{name}.java"))
        if is_own or installed_class(package, name, layout):
            return package
    return ""
