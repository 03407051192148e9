"""The arguments and settings that Eclipse's Java server needs beyond its preset's command."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.storage import cache_home, project_key

NAME = "jdtls"
_LAUNCHERS = (NAME, f"{NAME}.bat", f"{NAME}.cmd")
_METADATA_PROPERTY = "java.import.generatesMetadataFilesAtProjectRoot"
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", ".classpath")
_COMMENT = re.compile(rb"/\*.*?\*/|//[^\n]*", re.DOTALL)
_PACKAGE = re.compile(r"^\W*package\s+([\w$.]+)\s*;", re.MULTILINE)


def arguments(command: Sequence[str], root: Path) -> list[str]:
    """The arguments to add to a command that runs jdtls's own launcher."""
    if not command or os.path.basename(command[0]) not in _LAUNCHERS:
        return []
    added = []
    if not any(_METADATA_PROPERTY in word for word in command):
        added.append(f"--jvm-arg=-D{_METADATA_PROPERTY}=false")
    # The launcher's default is shared by all projects whose folders have the same name.
    if not any(word.partition("=")[0] == "-data" for word in command):
        added += ["-data", str(cache_home() / NAME / project_key(root))]
    return added


def settings(own: Mapping[str, Any], root: Path, paths: Iterable[str]) -> dict[str, Any]:
    """The server's settings for a project with these files. The user's `own` win. Blocks."""
    # A build would write class files into the project.
    java: dict[str, Any] = {"autobuild": {"enabled": False}}
    if not any((root / name).exists() for name in _BUILD_FILES):
        java["project"] = {"sourcePaths": _source_folders(root, paths)}
    return dict(_merged({"java": java}, own.get("settings", own)))


def _source_folders(root: Path, paths: Iterable[str]) -> list[str]:
    """The folders that packages start from, judged by one file of each folder."""
    samples = {
        PurePosixPath(path).parent: path
        for path in sorted(paths)
        if path.endswith(".java") and not path.endswith("module-info.java")
    }
    found = set()
    for folder, path in samples.items():
        code = _COMMENT.sub(b"", read_bytes(str(root / path)) or b"")
        declared = _PACKAGE.search(code.decode(errors="replace"))
        package = tuple(declared[1].split(".")) if declared else ()
        depth = len(folder.parts) - len(package)
        if folder.parts[depth:] == package:
            found.add("/".join(folder.parts[:depth]) or ".")
    return sorted(found)


def _merged(defaults: Any, own: Any) -> Any:
    if not (isinstance(defaults, Mapping) and isinstance(own, Mapping)):
        return own
    return {**defaults, **{key: _merged(defaults.get(key), value) for key, value in own.items()}}
