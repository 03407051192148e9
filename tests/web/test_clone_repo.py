from pathlib import Path

import pytest

import kodine
from kodine.workspace.storage import cache_home
from support.command import configure, git, write
from support.systems import needs_git_shell, needs_symlinks

pytestmark = pytest.mark.anyio


def commit(folder, files):
    write(folder, files)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "change")
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "library"
    commit(folder, {"lib.py": "VERSION = 1\n"})
    configure({"permission": {"external_directory": {f"{folder.as_posix()}/*": "allow"}}})
    return folder


async def clone(project, url, **arguments):
    return await project.call("clone_repo", {"url": str(url), **arguments})


@needs_git_shell
async def test_a_clone_can_be_read_but_not_changed(library, project, root):
    folder = Path((await clone(project, library.as_uri())).data["path"])
    file = str(folder / "lib.py")
    assert "VERSION = 1" in (await project.call("read_file", {"path": file})).text
    found = await project.call("search_files", {"pattern": "VERSION", "path": str(folder)})
    assert "lib.py" in found.text
    assert (await project.call("write_file", {"path": file, "content": ""})).is_error
    assert folder.is_relative_to(cache_home())
    assert list(root.iterdir()) == []


@needs_git_shell
async def test_a_branch_a_tag_or_a_commit(library, project):
    git(library, "tag", "v1")
    git(library, "branch", "release/1")
    second = commit(library, {"lib.py": "VERSION = 2\n"})
    commit(library, {"lib.py": "VERSION = 3\n"})
    for ref, version in (("v1", 1), ("release/1", 1), (second, 2), (None, 3)):
        folder = Path((await clone(project, library, ref=ref)).data["path"])
        assert (folder / "lib.py").read_text() == f"VERSION = {version}\n"


@needs_git_shell
@needs_symlinks
async def test_a_link_becomes_a_plain_file(library, project, tmp_path):
    write(tmp_path, {"private": "secret"})
    (library / "link").symlink_to(tmp_path / "private")
    commit(library, {})
    folder = Path((await clone(project, library)).data["path"])
    assert (folder / "link").read_text() == (tmp_path / "private").as_posix()


@needs_git_shell
async def test_a_failed_clone_leaves_nothing(library, project):
    assert "couldn't find remote ref nope" in (await clone(project, library, ref="nope")).text
    assert list((cache_home() / "repos").iterdir()) == []


@pytest.mark.parametrize("arguments", [{"url": "--version"}, {"url": "ext::x"}, {"ref": "--all"}])
async def test_an_argument_never_becomes_an_option(library, project, arguments):
    result = await project.call("clone_repo", {"url": str(library)} | arguments)
    assert "is not a git URL" in result.text or "Invalid arguments" in result.text


async def test_the_project_cannot_be_copied_out_of_its_rules(root, tmp_path):
    commit(tmp_path, {"project/priv/a": "secret"})
    async with kodine.open_project(root, agent="build", yes=True) as project:
        for url in (".", "..", "../.git"):
            assert "Read it where it is" in (await clone(project, url)).text


@needs_git_shell
async def test_a_private_address_asks_and_a_redirect_is_not_followed(new_site, project):
    site, other = new_site(), new_site()
    site.serve("/a.git/info/refs", status=302, Location=f"{other.url}/a.git/info/refs")
    assert "guard on private addresses" in (await clone(project, f"{site.url}/a.git")).text
    assert site.requests == []
    configure({"permission": {"clone_repo": {f"{site.url}/*": "allow"}}})
    assert "302" in (await clone(project, f"{site.url}/a.git")).text
    assert other.requests == []
