"""pytest, unittest and Django, each under its real runner.

Each run takes a second, so the longer tests are marked `outside` like those that need Django.
"""

import os
import sys

import pytest

from shell.layouts import check_reruns, expect, run
from shell.samples import SAMPLES, outcome
from support.command import configure, write
from support.systems import VENV_PYTHON, needs_posix

pytestmark = pytest.mark.anyio
outside = pytest.mark.outside

CASES = """import pytest
def check(value):
    assert value != "a/b"
@pytest.mark.parametrize("value", ["a/b", "a b (c)", "a"])
def test_p(value):
    check(value)
def test_p_more(): pass
class Base:
    def test_kind(self):
        assert self.fine
class TestBad(Base):
    fine = False
class TestGood(Base):
    fine = True
"""


@pytest.fixture
def with_pytest(root):
    SAMPLES["pytest"].write(root, "passing")


@outside
async def test_pytest_targets_select_exactly(project, root, with_pytest):
    write(root, {"tests/test_a.py": CASES, "tests/test_empty.py": ""})
    await expect(
        project,
        {
            "test_p[a/b]": ("FAILED", 0, 1),
            "test_p[a b (c)]": ("PASSED", 1, 0),
            "test_p[none]": ("ERROR", 0, 0),
            "test_p": ("FAILED", 2, 1),
            "tests/test_a.py:4": ("FAILED", 2, 1),
            ("tests/test_a.py::TestGood", "tests/test_sum.py", "tests/test_sum.py:2"): (
                "PASSED",
                2,
                0,
            ),
            ("tests/test_sum.py", "tests/test_empty.py"): ("ERROR", 1, 0),
        },
    )
    assert "not in a test" in (await run(project, "tests/test_a.py:3")).text
    await check_reruns(project, await run(project))


async def test_the_paths_of_addopts_are_not_added_to_a_target(project, root, with_pytest):
    settings = "[pytest]\naddopts = -p no:anyio\n  tests"
    write(root, {"pytest.ini": settings, "tests/test_b.py": "def test_b(): assert 0"})
    await expect(project, {"tests/test_sum.py": ("PASSED", 1, 0), (): ("FAILED", 1, 1)})


async def test_a_nested_python_project_runs_in_its_own_folder(project, root, with_pytest):
    inner = "import os\ndef test_here(): assert os.path.exists('pyproject.toml')"
    settings = "[pytest]\ntestpaths = tests"
    write(root, {"pytest.ini": settings, "api/pyproject.toml": "", "api/test_api.py": inner})
    assert "Tests for pytest in api were not run" in (await run(project)).text
    await expect(project, {"api": ("PASSED", 1, 0), "test_here": ("PASSED", 1, 0)})
    write(root, {"pytest.ini": "[pytest]"})
    assert (await run(project)).data["notes"] == []
    assert (await run(project, "api")).data["command"] == f".venv/{VENV_PYTHON} -m pytest api"


async def test_a_printed_place_is_a_target_for_the_users_own_command(project, root, with_pytest):
    configure({"tests": {"command": "python -m pytest {target}"}})
    SAMPLES["pytest"].write(root, "failing")
    await check_reruns(project, await run(project))


UNITTEST = '''import unittest, helper
class T(unittest.TestCase):
    def test_a(self): pass
    def test_a_more(self):
        """Has a docstring."""
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, helper.ZERO)
class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no disk")
    def test_b(self): pass
'''


@outside
@needs_posix("an environment whose Python is a link")
async def test_unittest_runs_where_pytest_is_not_installed(project, root):
    (root / ".venv/lib/python3/site-packages").mkdir(parents=True)
    (root / ".venv/bin").mkdir()
    (root / ".venv/bin/python").symlink_to(sys.executable)
    write(
        root, {"tests/test_it.py": UNITTEST, "tests/helper.py": "ZERO = 0", "tests/test_no.py": ""}
    )
    result = await run(project)
    assert outcome(result) == ("FAILED", 4, 2, 2, 0), result.text
    assert result.data["failed_tests"] == ["test_it.Broken", "test_it.T.test_parts"]
    assert result.data["failures"][1]["message"] == "AssertionError: 1 != 0"
    await check_reruns(project, result)
    await expect(
        project,
        {
            "test_a": ("PASSED", 1, 0),
            ("tests/test_it.py:3", "tests/test_it.py::T::test_a_more"): ("PASSED", 2, 0),
            ("tests/test_it.py:3", "tests/test_no.py"): ("ERROR", 1, 0),
            "test_it.T.test_none": ("ERROR", 0, 0),
        },
    )
    loader = "import test_it\ndef load_tests(*_): return test_it.T('test_a')"
    write(root, {"tests/test_no.py": loader})
    result = await run(project, "test_none")
    assert outcome(result)[0] == "ERROR" and "Other tests ran too" in result.text


@pytest.fixture
def with_plugins(root):
    """An environment with Django and pytest's plugins, which .ci/toolchains.sh makes."""
    (root / ".venv").symlink_to(os.environ["KODINE_PYTHON_RUNNERS"])


@outside
async def test_a_retry_is_not_a_pass(project, root, with_plugins):
    tests = (
        "tries = []\ndef test_flaky():\n tries.append(1)\n assert tries[1:]\ndef test_bad(): 1/0"
    )
    write(root, {"pytest.ini": "[pytest]\naddopts = --reruns 2", "test_a.py": tests})
    assert outcome(await run(project)) == ("FAILED", 2, 1, 1, 0)
    assert outcome(await run(project, "test_bad")) == ("FAILED", 1, 0, 1, 0)


MANAGE = """import os, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""
POLLS = """from django.test import SimpleTestCase
from polls.votes import total
class VoteTests(SimpleTestCase):
    def test_total(self):
        self.assertEqual(total(), 1)
    def test_total_twice(self):
        self.assertEqual(41, 42)
"""
DJANGO = {
    "manage.py": MANAGE,
    "settings.py": "SECRET_KEY = 'x'",
    "polls/__init__.py": "",
    "polls/votes.py": "def total():\n    return 1\n",
    "polls/tests.py": POLLS,
}


@outside
@pytest.mark.parametrize("folder", ["", "backend/"])
async def test_django(project, root, with_plugins, folder):
    write(root, {folder + name: text for name, text in DJANGO.items()})
    assert outcome(await run(project)) == ("FAILED", 2, 1, 1, 0)
    write(root, {"pyproject.toml": "", f"{folder}util/test_text.py": "def test_text(): pass"})
    result = await run(project)
    assert result.data["failed_tests"] == ["polls.tests.VoteTests.test_total_twice"]
    assert f"Tests in {folder}util/test_text.py were not run" in result.text
    await check_reruns(project, result)
    await expect(
        project,
        {
            f"{folder}polls": ("FAILED", 1, 1),
            "test_total": ("PASSED", 1, 0),
            (f"{folder}polls/tests.py:5", f"{folder}util/test_text.py"): ("PASSED", 2, 0),
        },
    )


@outside
async def test_the_targets_of_change_impact_run_under_django(project, root, with_plugins):
    write(root, DJANGO)
    chosen = (await project.call("change_impact", {"symbol": "total"})).data["tests"]
    await expect(project, {tuple(test["target"] for test in chosen): ("PASSED", 1, 0)})


@outside
async def test_pytest_runs_where_it_is_set_up_for_django(project, root, with_plugins):
    write(root, DJANGO | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings"})
    write(root, {"test_a.py": "def test_a(settings): assert settings.SECRET_KEY"})
    result = await run(project)
    assert outcome(result)[0] == "PASSED" and "Tests in polls/tests.py were not run" in result.text
    await expect(project, {"polls/tests.py": ("FAILED", 1, 1)})


@outside
@pytest.mark.parametrize("folder", ["", "tests/"])
async def test_a_runtests_script(project, root, with_plugins, folder):
    script = MANAGE.replace("(sys.argv)", "(['', 'test', *(sys.argv[1:] or ['polls'])])")
    files = {name: text for name, text in DJANGO.items() if name != "manage.py"}
    write(root, {folder + name: text for name, text in (files | {"runtests.py": script}).items()})
    write(root, {"setup.py": ""})
    result = await run(project)
    assert outcome(result) == ("FAILED", 2, 1, 1, 0) and "runtests.py" in result.data["command"]
    await check_reruns(project, result)
    await expect(project, {f"{folder}polls/tests.py::VoteTests::test_total": ("PASSED", 1, 0)})
