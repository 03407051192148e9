"""The local repositories of Maven and Gradle, and the POM files that tie their jars together."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from glob import escape
from typing import Any, NamedTuple
from xml.etree import ElementTree

from kodine.index.resolver.layout import names_matching, paths_matching
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.system import pathnames

_PROPERTY = re.compile(r"\$\{([^}]+)\}")
_MAX_DEPTH = 12
"""Of parents, imports and properties that lead to further ones. It ends any cycle among them."""


class Dependency(NamedTuple):
    group: str
    artifact: str
    version: str = ""
    scope: str = ""
    is_optional: bool = False


class Pom(NamedTuple):
    """A project's description, with all that it inherits and imports."""

    properties: Mapping[str, str]
    dependencies: list[Dependency]
    managed: list[Dependency]
    """The versions that it sets for dependencies that give none, the one that wins first."""


def parse_pom(text: str | bytes) -> dict[str, Any]:
    """What one POM file says by itself. It raises ValueError if the file is broken."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from error

    def field(element: ElementTree.Element, name: str) -> str:
        return element.findtext(f"{{*}}{name}", "").strip()

    def listed(path: str) -> list[Dependency]:
        names = ("groupId", "artifactId", "version", "scope")
        return [
            Dependency._make([*(field(item, n) for n in names), field(item, "optional") == "true"])
            for item in root.iterfind("/".join(f"{{*}}{step}" for step in path.split("/")))
        ]

    parent = next(iter(listed("parent")), Dependency("", ""))
    properties = {
        item.tag.rpartition("}")[2]: (item.text or "").strip()
        for item in root.iterfind("{*}properties/*")
    }
    properties["project.groupId"] = field(root, "groupId") or parent.group
    properties["project.artifactId"] = field(root, "artifactId")
    properties["project.version"] = field(root, "version") or parent.version
    properties["project.parent.version"] = parent.version
    return {
        "parent": parent,
        "properties": properties,
        "dependencies": listed("dependencies/dependency"),
        "managed": listed("dependencyManagement/dependencies/dependency"),
    }


class Repositories:
    """Finds what is installed. Nothing is downloaded, so a missing version gives way to another."""

    def __init__(self, maven: str, gradle: str, own_poms: Iterable[dict[str, Any]]) -> None:
        self._maven, self._gradle = maven, gradle
        self._own = {
            (pom["properties"]["project.groupId"], pom["properties"]["project.artifactId"]): pom
            for pom in own_poms
        }
        self._poms: dict[Dependency, Pom] = {}

    def is_own(self, dependency: Dependency) -> bool:
        """Whether it is one of the project's modules, whose sources are at hand."""
        return dependency[:2] in self._own

    def folders(self, dependency: Dependency) -> tuple[str, str]:
        """Where Maven and Gradle keep an artifact's versions."""
        group, artifact = dependency[:2]
        in_maven = pathnames.join(self._maven, *group.split("."), artifact)
        return in_maven, pathnames.join(self._gradle, group, artifact)

    def files(self, dependency: Dependency, ending: str) -> list[str]:
        """The artifact's files whose names end as this pattern does, after the version."""
        _, artifact, version, _, _ = dependency
        in_maven, in_gradle = (pathnames.join(f, version) for f in self.folders(dependency))
        name = escape(f"{artifact}-{version}") + ending
        return paths_matching(name, in_maven) or paths_matching(f"*/{name}", in_gradle)

    def jars(self, dependency: Dependency) -> list[str]:
        """Those of every classifier, such as a platform's, and the sources before all others."""
        jars = [jar for jar in self.files(dependency, "*.jar") if not jar.endswith("-javadoc.jar")]
        return sorted(jars, key=lambda jar: not jar.endswith("-sources.jar"))

    def installed(self, dependency: Dependency) -> Dependency | None:
        """The dependency in its own version if that is there, or else in the latest that is."""
        if not (dependency.group and dependency.artifact):
            return None
        if self.jars(dependency):
            return dependency
        versions = [v for f in self.folders(dependency) for v in names_matching("*", f)]
        versions.sort(key=lambda v: ([int(n) for n in re.findall(r"\d+", v)], v), reverse=True)
        others = [dependency._replace(version=version) for version in versions]
        with_jar = (other for other in others if self.jars(other))
        # An artifact such as a starter may have nothing but its list of dependencies.
        with_pom = (other for other in (dependency, *others) if self.files(other, ".pom"))
        return next(with_jar, None) or next(with_pom, None)

    def pom(self, dependency: Dependency, depth: int = 0) -> Pom:
        """The POM of an installed artifact, or of one of the project's modules."""
        if dependency not in self._poms:
            self._poms[dependency] = self.effective(self._written(dependency), depth)
        return self._poms[dependency]

    def effective(self, written: dict[str, Any], depth: int = 0) -> Pom:
        """A POM with its parents and its imports, and with its properties filled in."""
        line = [written] if written else []
        while line and len(line) < _MAX_DEPTH and (parent := self._written(line[-1]["parent"])):
            line.append(parent)
        properties = {k: v for pom in reversed(line) for k, v in pom["properties"].items()}

        def filled(key: str) -> Iterator[Dependency]:
            for item in (item for pom in line for item in pom[key]):
                group, artifact, version = (_fill(text, properties) for text in item[:3])
                yield item._replace(group=group, artifact=artifact, version=version)

        managed = list(filled("managed"))
        for imported in [item for item in managed if item.scope == "import"]:
            managed += self.pom(imported, depth + 1).managed if depth < _MAX_DEPTH else ()
        dependencies = list(filled("dependencies"))
        if not all(item.version for item in dependencies):
            versions = {item[:2]: item.version for item in reversed(managed)}
            dependencies = [
                item._replace(version=item.version or versions.get(item[:2], ""))
                for item in dependencies
            ]
        return Pom(properties, dependencies, managed)

    def _written(self, dependency: Dependency) -> dict[str, Any]:
        if own := self._own.get((dependency.group, dependency.artifact)):
            return own
        paths = self.files(dependency, ".pom") if dependency.artifact else []
        return _installed_pom(paths[0]) if paths else {}


@lru_cache(maxsize=2048)
def _installed_pom(path: str) -> dict[str, Any]:
    """A repository never changes a version that it holds."""
    try:
        return parse_pom(read_bytes(path) or b"")
    except ValueError:
        return {}


def _fill(text: str, properties: Mapping[str, str]) -> str:
    for _ in range(_MAX_DEPTH):
        if "${" not in text or len(text) > 1000:
            break
        text = _PROPERTY.sub(lambda found: properties.get(found[1], ""), text)
    return text
