"""Reports that are damaged, or in a form that the usual samples do not show."""

import os

import pytest

from shell.samples import outcome
from shell.stand_ins import python_program
from support.command import configure, write
from support.systems import needs_posix

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("programs")]
SHOWN = "successes:\n\n---- fine stdout ----\nhi\n\nsuccesses:\n    fine\n\n"
RESULT = "test result: {}. 1 passed; {} failed; 0 ignored\n"


@pytest.mark.parametrize(
    ("printed", "expected", "names"),
    [
        (SHOWN + RESULT.format("ok", 0), ("PASSED", 1, 1, 0, 0), []),
        ("failures:\n    bad\n\n" + RESULT.format("FAILED", 1), ("FAILED", 2, 1, 1, 0), ["bad"]),
        ("  2 passing (1h)", ("PASSED", 2, 2, 0, 0), []),
        ("  ✔ a\n  ✘ [fail]: b\n  ─\n\n  1 test failed", ("FAILED", 2, 1, 1, 0), []),
        ("Tests run: 1, Failures: 1, Errors: 1, Skipped: 0", ("FAILED", 2, 0, 2, 0), []),
        ("a.ts:1" * 300_000 + "\n1 passed in 1s", ("PASSED", 1, 1, 0, 0), []),
        ("Tests: 1 failed, 1 total\n" * 50_000, ("FAILED", 50_000, 0, 50_000, 0), []),
    ],
    ids=[
        "cargo shows",
        "cargo does not capture",
        "mocha",
        "ava",
        "maven",
        "long line",
        "many summaries",
    ],
)
async def test_console_forms(project, root, printed, expected, names):
    configure({"tests": {"command": "cat log"}})
    write(root, {"log": printed})
    result = await project.call("run_tests")
    assert (outcome(result), result.data["failed_tests"]) == (expected, names)


async def run_maven(project, root, report):
    """A wrapper that leaves `report` in both of the places where TestNG does."""
    folder = "target/surefire-reports"
    copies = (
        f"open('{folder}/{to}TEST-a.xml', 'w').write({report!a})" for to in ("", "junitreports/")
    )
    python_program(root, "mvnw", "\n".join(copies))
    write(root, {"pom.xml": "", f"{folder}/junitreports/keep": ""})
    return await project.call("run_tests")


async def test_an_inherited_test_is_located_in_its_base_class(project, root):
    write(root, {"src/test/java/b/Base.java": ""})
    trace = "at org.junit.Assert.fail(Assert.java:8)\n\tat app//b.Base.adds(Base.java:7)"
    case = f'<testcase classname="a.HeirTest" name="adds[0]"><failure>{trace}</failure></testcase>'
    (failure,) = (await run_maven(project, root, f"<testsuite>{case}</testsuite>")).data["failures"]
    assert (failure["path"], failure["line"]) == ("src/test/java/b/Base.java", 7)


async def test_long_lists_of_passed_tests_are_left_out(project, root):
    configure({"tests": {"command": "cat log && exit 1"}})
    write(root, {"log": "start\n" + "  ✓ fine 1ms\n" * 40 + "why it failed\n"})
    shown = (await project.call("run_tests")).data["output"]
    assert shown == "start\n[lines of passed tests left out]\nwhy it failed"


async def test_a_flaky_testng_test_is_one_pass(project, root):
    report = '<testsuite><testcase name="a"><flakyFailure/></testcase></testsuite>'
    assert outcome(await run_maven(project, root, report)) == ("PASSED", 1, 1, 0, 0)


@pytest.mark.parametrize("report", ['<?xml version="1.0" encoding="none"?><a/>', "<testsuite>"])
async def test_a_damaged_report_is_an_error(project, root, report):
    result = await run_maven(project, root, report)
    assert outcome(result)[0] == "ERROR" and "damaged" in result.data["reason"]


@needs_posix("files that are sparse by default")
async def test_a_huge_makefile_is_not_read_whole(project, root):
    write(root, {"Makefile": "docs:\n"})
    os.truncate(root / "Makefile", 1 << 40)
    assert "No tests were found" in (await project.call("run_tests")).text
