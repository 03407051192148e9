"""Makes the `glibc` extra a part of the dependencies, unless Kodine is being built for musl.

ripgrep and ast-grep have no wheels for musl, which Alpine uses, and no environment marker can tell
musl from glibc. Installers ask these hooks, because the project's version is dynamic.
"""

import os

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


def is_for_musl():
    """True on a musl system, or with KODINE_LIBC=musl, which builds a wheel for one elsewhere."""
    if wanted := os.environ.get("KODINE_LIBC"):
        return wanted == "musl"
    return any(tag.startswith("musllinux") for tag in platform_tags())


class GlibcDependencies(MetadataHookInterface):
    """Adds them to the metadata, which uv reads before it builds anything."""

    def update(self, metadata):
        if not is_for_musl():
            metadata["dependencies"] += metadata["optional-dependencies"]["glibc"]


class GlibcDependenciesOfWheel(BuildHookInterface):
    """Adds them to a wheel that is built from a source archive, where no metadata hook runs."""

    def initialize(self, version, build_data):
        project = self.metadata.core
        if not is_for_musl():
            wanted = project.optional_dependencies["glibc"]
            build_data["dependencies"] += [r for r in wanted if r not in project.dependencies]
