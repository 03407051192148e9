"""Helpers for tests that run small projects of several suites under their real runners."""

from shell.samples import outcome


async def run(project, *targets, **arguments):
    return await project.call("run_tests", {"test_targets": list(targets), **arguments})


async def expect(project, table, **arguments):
    """Each row maps a target, or a tuple of them, to a status and the tests passed and failed."""
    for targets, wanted in table.items():
        result = await run(
            project, *([targets] if isinstance(targets, str) else targets), **arguments
        )
        status, _, passed, failed, _ = outcome(result)
        assert (status, passed, failed) == wanted, f"{targets}\n{result.text}"


async def check_reruns(project, result, places=True):
    """The name of each failure, and the place printed for it, run that test and no other."""
    failures = result.data["failures"]
    assert failures, result.text
    spots = [f"{failure['path']}:{failure['line']}" for failure in failures]
    for failure, spot in zip(failures, spots, strict=True):
        for target, count in [(failure["name"], 1), *[(spot, spots.count(spot))] * places]:
            again = await run(project, target)
            status, _, passed, failed, _ = outcome(again)
            assert (status, passed, failed) == ("FAILED", 0, count), f"{target}\n{again.text}"
            assert failure["name"] in again.data["failed_tests"], f"{target}\n{again.text}"


def package(script=None, **fields):
    scripts = {"scripts": {"test": script} | fields.pop("scripts", {})} if script else {}
    return {"version": "1.0.0", **scripts, **fields}


def node_tests(**outcomes):
    tests = (f"test('{name}', () => {{\nassert({int(ok)});\n}});" for name, ok in outcomes.items())
    return "const { test } = require('node:test'), assert = require('assert');\n" + "\n".join(tests)
