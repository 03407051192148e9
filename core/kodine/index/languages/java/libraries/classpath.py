"""The archives that a project's classes may come from: the JDK first, and then its dependencies.

One class path serves all the project's modules.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import dirname, join

from kodine.index.languages.java.libraries import gradle
from kodine.index.languages.java.libraries.archives import Archive
from kodine.index.languages.java.libraries.repositories import Dependency, Repositories, parse_pom
from kodine.index.resolver.layout import Layout, paths_matching
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.storage import archive_of
from kodine.workspace.system import pathnames
from kodine.workspace.system.jdk_layout import jdk_homes

_JAR_FOLDERS = ("lib", "libs", "target/dependency")
_PASSED_ON = ("", "compile", "runtime")
_MAX_WATCHED = 8
_MAX_ARTIFACTS = 1500
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts")
_JAVA_VERSION = re.compile(
    r"(?:release|source|target|j(?:ava|dk)\W?version|VERSION_|LanguageVersion\.of|Compatibility"
    r"|jvmToolchain)[>( ='\"]*(\d\d)\b(?!\.)",
    re.IGNORECASE,
)
_OWN_REPOSITORY = re.compile(r"-Dmaven\.repo\.local=(\S+)")
_LOCAL_REPOSITORY = re.compile(r"<localRepository>\s*([^<]+?)\s*<")


def installed_class(package: str, name: str, layout: Layout) -> str | None:
    """The Java file of a top-level class of the JDK or of a dependency."""
    # Most names are the JDK's, and those need no look at the build files.
    sources = (_jdk,) if package.startswith("java.") else (_jdk, _dependencies)
    for source in sources:
        for archive in _by_package(source, layout).get(package, ()):
            if path := archive.unpack(package, name):
                return path
    return None


def has_jdk(layout: Layout) -> bool:
    return "java.lang" in _by_package(_jdk, layout)


def has_package(package: str, layout: Layout) -> bool:
    """Whether the JDK or a dependency has classes in a package."""
    return any(package in _by_package(source, layout) for source in (_jdk, _dependencies))


def standard_packages(name: str, layout: Layout) -> list[str]:
    """The `java` packages of the JDK that have a class of this name."""
    return [
        package
        for package, archives in _by_package(_jdk, layout).items()
        if package.startswith("java.")
        if any(f" {name} " in names for a in archives for names in a.contents[package].values())
    ]


def is_jdk_current(layout: Layout) -> bool:
    """Whether the JDK is at least of the version that the build files ask for."""

    def compare() -> bool:
        archive = next(iter(_jdk(layout)), "")
        release = read_bytes(join(dirname(dirname(archive)), "release")) if archive else None
        own = re.search(rb'JAVA_VERSION="(\d+)', release or b"")
        paths = (join(folder, name) for folder in _module_folders(layout) for name in _BUILD_FILES)
        asked = [int(v) for path in paths for v in _JAVA_VERSION.findall(layout.text(path) or "")]
        return own is not None and max(asked, default=0) <= int(own[1])

    return layout.memoize("jdk is current", compare)


def is_of_jdk(path: str) -> bool:
    """Whether a class was unpacked from the JDK."""
    return (archive_of(path) or "").endswith((".jmod", "/src.zip"))


def is_as_asked(path: str, layout: Layout) -> bool:
    """Whether a class was unpacked from the very version of a jar that the build files name."""
    return archive_of(path) in _exact_jars(layout)


def _exact_jars(layout: Layout) -> set[str]:
    """It is filled when the dependencies are listed, which comes before any is unpacked."""
    return layout.memoize("exact jars", set)


def _by_package(
    source: Callable[[Layout], Iterable[str]], layout: Layout
) -> dict[str, list[Archive]]:
    def read() -> dict[str, list[Archive]]:
        packages: dict[str, list[Archive]] = {}
        for archive in filter(None, map(Archive.at, source(layout))):
            for package in archive.contents:
                packages.setdefault(package, []).append(archive)
        return packages

    return layout.memoize(source, read)


def _jdk(layout: Layout) -> list[str]:
    """Its sources if they are installed, and otherwise its compiled modules."""
    return next(filter(None, map(_archives_of_jdk, jdk_homes())), [])


def _archives_of_jdk(home: str) -> list[str]:
    for sources in (join(home, "lib/src.zip"), join(home, "src.zip")):
        if os.path.isfile(sources):
            return [sources]
    return paths_matching("jmods/*.jmod", home)


def _dependencies(layout: Layout) -> Iterator[str]:
    """The jars, nearest first. Sources come before the classes that were compiled from them."""
    folders = _module_folders(layout)
    poms = list(filter(None, (layout.settings(join(f, "pom.xml"), parse_pom) for f in folders)))
    repositories = Repositories(_maven_repository(layout), _gradle_cache(), poms)
    direct = [found for folder in folders for found in gradle.dependencies(folder, layout)]
    managed = [m for d in direct if d.scope == "import" for m in repositories.pom(d).managed]
    for pom in map(repositories.effective, poms):
        direct += pom.dependencies
        managed += pom.managed
    for dependency, is_exact in _closure(direct, managed, repositories, layout):
        own = repositories.jars(dependency)
        _exact_jars(layout).update(map(pathnames.realpath, own if is_exact else ()))
        yield from own
    for place in (join(folder, name) for folder in folders for name in _JAR_FOLDERS):
        if os.path.isdir(join(layout.root, place)) and (home := layout.watch(place)):
            yield from sorted(paths_matching("*.jar", home) + paths_matching("*/*.jar", home))


def _closure(
    direct: list[Dependency], managed: list[Dependency], repositories: Repositories, layout: Layout
) -> Iterator[tuple[Dependency, bool]]:
    """The installed dependencies and theirs, each with whether its version is the one asked for.

    Of two versions, the nearer to the project wins.
    """
    versions = {item[:2]: item.version for item in reversed(managed)}
    waiting = [d._replace(version=d.version or versions.get(d[:2], "")) for d in direct]
    seen: set[tuple[str, str]] = set()
    watched = 0
    for dependency in waiting:
        if dependency[:2] in seen or repositories.is_own(dependency) or len(seen) > _MAX_ARTIFACTS:
            continue
        seen.add(dependency[:2])
        installed = repositories.installed(dependency)
        if installed != dependency and (watched := watched + 1) <= _MAX_WATCHED:
            # The next build may download it.
            for folder in repositories.folders(dependency):
                layout.watch(folder)
        if installed is not None:
            yield installed, installed == dependency
            waiting += (
                further._replace(version=versions.get(further[:2], further.version))
                for further in repositories.pom(installed).dependencies
                if further.scope in _PASSED_ON and not further.is_optional
            )


def _module_folders(layout: Layout) -> list[str]:
    """The folders that may hold a build file: those that have a `src`, and all above them."""
    sources = (f"/{path}" for path in layout.paths if path.endswith((".java", ".kt", ".kts")))
    homes = {path.partition("/src/")[0] if "/src/" in path else "" for path in sources}
    homes |= {f"/{dirname(path)}" for path in layout.named("build.gradle.kts")}
    return sorted({above for home in homes for above in upwards(home.strip("/"))})


def _maven_repository(layout: Layout) -> str:
    home = pathnames.expanduser("~")
    settings = (read_bytes(join(home, ".m2/settings.xml")) or b"").decode(errors="replace")
    named = _OWN_REPOSITORY.findall(layout.text(".mvn/maven.config") or "")
    named += _LOCAL_REPOSITORY.findall(re.sub(r"(?s)<!--.*?-->", "", settings))
    path = next(iter(named), "${user.home}/.m2/repository").replace("${user.home}", home)
    return pathnames.join(layout.root, path)


def _gradle_cache() -> str:
    home = os.environ.get("GRADLE_USER_HOME") or pathnames.expanduser("~/.gradle")
    return pathnames.join(home, "caches/modules-2/files-2.1")
