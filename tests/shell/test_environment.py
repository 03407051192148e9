"""Commands run in the user's environment: the login PATH, the project's Python and `env_file`."""

from kodine.workspace.environments import virtual_environment


def make_environment(folder):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").touch()
    return folder


def test_the_nearest_virtual_environment_in_the_project_is_found(tmp_path):
    root = tmp_path / "project"
    make_environment(tmp_path / ".venv")
    (root / "api/src").mkdir(parents=True)
    (root / "api/env").mkdir()
    assert virtual_environment(root / "api/src", root) is None
    outer = make_environment(root / "venv")
    assert virtual_environment(root / "api/src", root) == outer
    inner = make_environment(root / "api/.venv")
    assert virtual_environment(root / "api/src", root) == inner
    assert virtual_environment(root, root) == outer
