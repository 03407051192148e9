"""Unpacks single classes from a jar or from the JDK, so that they can be read like any file."""

import io
import json
import os
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from kodine.index.database import UNUSED_SECONDS
from kodine.index.facts import MAX_FILE_BYTES
from kodine.index.languages.java.libraries.class_files import source_of_class
from kodine.index.stamps import version_of
from kodine.workspace.storage import (
    ARCHIVE_NOTE,
    UNPACKED_MARK,
    make_private_folder,
    unpacked_folder,
    unpacked_home,
)
from kodine.workspace.system import pathnames
from kodine.workspace.system.opening import open_without_blocking

_CONTENTS = "classes.json"
# In a jar the folders are the package. The JDK puts a module's name or `classes` before them.
_CLASS = re.compile(r"((?:\w+\.[\w.]+/)?)((?:\w+/)*)(\w+)\.(java|class)")
_DAMAGED = (
    OSError,
    ValueError,
    LookupError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)

Contents = Mapping[str, Mapping[str, str]]
"""By package and then by a member's name with `{}` for its class, those classes between spaces."""


class Archive:
    """One version of a jar, a jar of sources, `src.zip` or a `.jmod` file."""

    def __init__(self, path: str, stamp: str) -> None:
        self._path = path
        version = f"{UNPACKED_MARK}{zlib.crc32(stamp.encode()):x}"
        self._folder = unpacked_folder(path, version)

    @classmethod
    def at(cls, path: str) -> "Archive | None":
        version = version_of(path)
        return cls(pathnames.realpath(path), version.stamp) if version else None

    @property
    def contents(self) -> Contents:
        return _contents(self._path, self._folder)

    def unpack(self, package: str, name: str) -> str | None:
        """The path of a top-level class as a Java file. None if it is absent or damaged."""
        forms = self.contents.get(package, {})
        form = next((form for form, names in forms.items() if f" {name} " in names), None)
        if form is None:
            return None
        file = self._folder.joinpath(*package.split("."), f"{name}.java")
        if not file.exists():
            with suppress(*_DAMAGED):
                _note_archive(self._path, self._folder)
                _write(file, self._source(form, package, name))
        # On Windows the write fails if another process was first, and is reading the file.
        return file.as_posix() if file.exists() else None

    def _source(self, form: str, package: str, name: str) -> bytes:
        archive = _opened(self._path, self._folder)

        def read(member: str) -> bytes:
            with archive.open(member) as stream:
                return stream.read(MAX_FILE_BYTES + 1)

        if form.endswith(".java"):
            return read(form.format(name))
        whole = f"{package.replace('.', '/')}/{name}".lstrip("/")
        start = form.format(name).removesuffix(f"{whole}.class")
        return source_of_class(whole, lambda inner: read(f"{start}{inner}.class")).encode()


@lru_cache(maxsize=2)
def _opened(path: str, version: Path) -> zipfile.ZipFile:
    """Opening one reads its whole directory, and classes are mostly needed from one at a time."""
    return zipfile.ZipFile(_ReopenedFile(path))


class _ReopenedFile(io.RawIOBase):
    """A file that is open only during each read. Windows lets no build delete an open jar."""

    def __init__(self, path: str) -> None:
        self._path, self._position = path, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset += self._position
        elif whence == os.SEEK_END:
            offset += os.path.getsize(self._path)
        if offset < 0:
            raise OSError("The file is too short.")
        self._position = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        with open_without_blocking(self._path) as stream:
            stream.seek(self._position)
            data = stream.read(size)
        self._position += len(data)
        return data


@lru_cache(maxsize=1024)
def _contents(path: str, folder: Path) -> Contents:
    with suppress(OSError, ValueError):
        kept: Contents = json.loads((folder / _CONTENTS).read_bytes())
        os.utime(folder / _CONTENTS)
        return kept
    packages: dict[str, dict[str, str]] = {}
    with suppress(*_DAMAGED):
        top = "classes/" if path.endswith(".jmod") else ""
        for member in _opened(path, folder).namelist():
            if member.startswith(top) and (found := _CLASS.fullmatch(member, len(top))):
                module, folders, name, suffix = found.groups()
                forms = packages.setdefault(folders[:-1].replace("/", "."), {})
                form = f"{top}{module}{folders}{{}}.{suffix}"
                forms[form] = f"{forms.get(form, ' ')}{name} "
        _prune(unpacked_home())
        _note_archive(path, folder)
        _write(folder / _CONTENTS, json.dumps(packages).encode())
    return packages


def _note_archive(path: str, folder: Path) -> None:
    if not (folder / ARCHIVE_NOTE).exists():
        _write(folder / ARCHIVE_NOTE, os.fsencode(path))


def _write(file: Path, data: bytes) -> None:
    """Another process may read it at any moment, and so must never find a part of it."""
    with tempfile.NamedTemporaryFile(dir=make_private_folder(file.parent), delete=False) as draft:
        draft.write(data)
    os.replace(draft.name, file)


@lru_cache(maxsize=1)
def _prune(home: Path) -> None:
    """Deletes, once in a process, what was unpacked from archives that are no longer used."""
    for folder, inner, files in os.walk(home):
        if _CONTENTS in files:
            inner.clear()
            if time.time() - os.path.getmtime(pathnames.join(folder, _CONTENTS)) > UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
