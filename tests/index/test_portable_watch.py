"""The watcher of Windows and macOS, which runs on Linux as well."""

import pytest

from kodine.workspace.system.folder_watch import PortableWatch
from support.command import eventually, write


@pytest.fixture
def watch(root):
    write(root, {"src/deep/a.py": "", "ignored/b.py": ""})
    started = PortableWatch({(root / name).as_posix() for name in ("", "src", "src/deep")})
    # Kodine lists the project once its watcher has started, and Wine watches only what is listed.
    list(root.rglob("*"))
    return started


def changes_until(watch, is_last):
    """All that is reported, up to the report that `is_last` accepts."""
    reports = []

    def has_ended():
        watch.wait(0.1)
        reports.append(watch.read())
        return is_last(reports[-1])

    eventually(has_ended)
    return reports


def test_only_changes_in_the_given_folders_are_reported(root, watch):
    assert not watch.is_exact
    write(root, {"ignored/b.py": "b = 1", "src/deep/a.py": "a = 1"})
    edited = (root / "src/deep/a.py").as_posix()
    reports = changes_until(watch, lambda changes: edited in changes.paths)
    assert not any(path.endswith("b.py") for changes in reports for path in changes.paths)


def test_a_watched_folder_can_be_renamed_and_that_is_reported(root, watch):
    (root / "src").rename(root / "lib")
    reports = changes_until(watch, lambda changes: changes.moved_folders)
    assert set(reports[-1].moved_folders) <= {(root / name).as_posix() for name in ("src", "lib")}


def test_a_burst_of_events_is_not_taken_for_complete(root, watch):
    def is_doubted():
        write(root, {f"ignored/{n}.txt": "x" for n in range(100)})
        watch.wait(0.1)
        return watch.read().may_lack_some

    eventually(is_doubted)


def test_a_watch_ends_when_another_folder_takes_the_projects_place(root, watch):
    root.rename(root.with_name("old"))
    root.mkdir()
    assert watch.read() is None
