"""The dependencies that Gradle's build files name. The files are searched, and never run."""

import re
import tomllib
from collections.abc import Iterator
from posixpath import join

from kodine.index.languages.java.libraries.repositories import Dependency
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import table, texts

_COORDINATES = re.compile(
    r"""([pP]latform|mavenBom)?[ (]*["']([\w.-]+):([\w.-]+)(?::([^"':@\s]*))?[^"'\s]*["']"""
)
_NAMED = re.compile(
    r"""group\s*[:=]\s*["']([\w.-]+)["'],\s*name\s*[:=]\s*["']([\w.-]+)["']"""
    r"""(?:,\s*version\s*[:=]\s*["']([^"']*))?"""
)
_VARIABLE = re.compile(r"""(\w+)\s*=\s*["']?(\d[\w.-]*)""")
_USED_VARIABLE = re.compile(r"\$\{?(?:\w+\.)*(\w+)\}?")
_SPRING_BOOT = re.compile(r"""org\.springframework\.boot["')\s]+version[\s("']+([\w.-]+)""")
_SPRING_VERSIONS = "org.springframework.boot", "spring-boot-dependencies"


def dependencies(folder: str, layout: Layout) -> Iterator[Dependency]:
    """Those of one folder. A list of versions, such as a platform, has the scope `import`."""
    names = ("build.gradle", "build.gradle.kts")
    if not (script := "\n".join(filter(None, (layout.text(join(folder, n)) for n in names)))):
        return
    settings = (layout.text(join(home, "gradle.properties")) or "" for home in ("", folder))
    variables = dict(_VARIABLE.findall("\n".join([*settings, script])))
    named = [("", *found) for found in _NAMED.findall(script)]
    for platform, group, artifact, version in (*_COORDINATES.findall(script), *named):
        version = _USED_VARIABLE.sub(lambda used: variables.get(used[1], ""), version)
        yield Dependency(group, artifact, version, "import" if platform else "")
    for version in _SPRING_BOOT.findall(script):
        yield Dependency(*_SPRING_VERSIONS, version, "import")
    yield from _catalog(join(folder, "gradle/libs.versions.toml"), layout)


def _catalog(path: str, layout: Layout) -> Iterator[Dependency]:
    catalog = layout.settings(path, tomllib.loads)

    def version_of(entry: object) -> str:
        written = table(entry).get("version")
        reference = "".join(texts(table(written).get("ref")))
        return next(iter(texts(table(catalog, "versions").get(reference, written))), "")

    for entry in table(catalog, "libraries").values():
        keys = texts([table(entry).get(key) for key in ("module", "group", "name")])
        group, artifact, version, *_ = (*":".join(keys or texts(entry)).split(":"), "", "")
        scope = "import" if artifact.endswith(("-bom", "-dependencies")) else ""
        yield Dependency(group, artifact, version or version_of(entry), scope)
    for entry in table(catalog, "plugins").values():
        if table(entry).get("id") == _SPRING_VERSIONS[0]:
            yield Dependency(*_SPRING_VERSIONS, version_of(entry), "import")
