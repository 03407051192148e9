"""A small project for each test runner, and what run_tests must say about its variants."""

from dataclasses import dataclass

from shell.stand_ins import VIRTUALENV
from support.command import write

CASES = ("passing", "failing", "skipped", "broken")


@dataclass(frozen=True)
class Sample:
    files: dict
    test_file: str
    frame: str
    """The test file, with % where the tests go."""
    passes: str
    skips: str
    fails: str
    hangs: str
    failed_name: str
    passed_target: str = "adds"

    def write(self, root, case):
        tests = {
            "passing": [self.passes],
            "failing": [self.passes, self.skips, self.fails],
            "skipped": [self.skips],
            "broken": [self.passes, "this is not ) code"],
            "hanging": [self.hangs],
        }[case]
        write(root, self.files | {self.test_file: self.frame.replace("%", "\n".join(tests))})
        for name in self.files:
            if "bin/" in name:
                (root / name).chmod(0o755)


def outcome(result):
    assert result.data, result.text
    assert result.is_error == (result.data["status"] != "PASSED")
    assert result.text.startswith(result.data["status"])
    return tuple(result.data[key] for key in ("status", "run", "passed", "failed", "skipped"))


async def check(project, root, sample, case):
    sample.write(root, case)
    result = await project.call("run_tests")
    if case == "passing":
        assert outcome(result) == ("PASSED", 1, 1, 0, 0), result.text
    elif case == "skipped":
        assert outcome(result) == ("ERROR", 1, 0, 0, 1), result.text
        assert "No tests ran" in result.text
    elif case == "broken":
        assert outcome(result)[0] == "ERROR" and not result.data["passed"], result.text
        assert sample.test_file.rpartition("/")[2] in result.data["reason"], result.text
        assert result.data["failed_tests"] == [], result.text
    elif case == "hanging":
        assert outcome(result)[0] == "TIMEOUT", result.text
    else:
        assert outcome(result) == ("FAILED", 3, 1, 1, 1), result.text
        assert result.data["failed_tests"] == [sample.failed_name], result.text
        [failure] = result.data["failures"]
        source = (root / failure["path"]).read_text().splitlines()
        assert failure["path"] == sample.test_file and "41" in source[failure["line"] - 1]
        assert "41" in failure["message"], result.text
    return result


async def check_targets(project, root, sample):
    sample.write(root, "failing")
    expected = {
        sample.passed_target: ("PASSED", 1, 0),
        sample.failed_name: ("FAILED", 0, 1),
        sample.test_file: ("FAILED", 1, 1),
        "nosuchtest": ("ERROR", 0, 0),
    }
    for target, wanted in expected.items():
        result = await project.call("run_tests", {"test_target": target})
        status, _, passed, failed, _ = outcome(result)
        assert (status, passed, failed) == wanted, result.text
    assert "No tests ran" in result.text


def _javascript(script, frame, check):
    return Sample(
        {"package.json": {"name": "sample", "scripts": {"test": script}}},
        "test/sum.test.js",
        frame,
        passes="test('adds', () => {});",
        skips="test.skip('later', () => {});",
        fails=f"describe('sum (big)', () => {{\ntest('is wrong', () => {{\n{check};\n}});\n}});",
        hangs="test('hangs', () => { for (;;); });",
        failed_name="sum (big) is wrong",
    )


def _java(files):
    return Sample(
        files,
        "src/test/java/demo/SumTest.java",
        "package demo;\nimport org.junit.*;\npublic class SumTest {\n%\n}\n",
        passes="@Test public void adds() {}",
        skips="@Ignore @Test public void later() {}",
        fails="@Test public void wrong() {\nAssert.assertEquals(41, 42);\n}",
        hangs="@Test public void hangs() throws Exception { Thread.sleep(999999); }",
        failed_name="demo.SumTest.wrong",
        passed_target="SumTest#adds",
    )


# The versions are those that Debian 12 packages.
_PLUGINS = "".join(
    f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    for name, version in (("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3"))
)
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>demo</groupId><artifactId>sample</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies>
<build><plugins>{_PLUGINS}</plugins></build></project>"""
_GRADLE = """apply plugin: 'java'
dependencies {
    testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
}"""

SAMPLES = {
    "pytest": Sample(
        VIRTUALENV | {"pytest.ini": "[pytest]\naddopts = -qq --color=yes -p no:anyio -p no:xdist"},
        "tests/test_sum.py",
        "import pytest, time\n%\n",
        passes="def test_adds(): pass",
        skips="@pytest.mark.skip\ndef test_later(): pass",
        fails="class TestSum:\n  def test_wrong(self):\n    assert 41 == 42",
        hangs="def test_hangs(): time.sleep(999)",
        failed_name="tests/test_sum.py::TestSum::test_wrong",
    ),
    "jest": _javascript("jest", "%", "expect(41).toBe(42)"),
    "vitest": _javascript("vitest --globals", "%", "expect(41).toBe(42)"),
    "mocha": _javascript("mocha --ui bdd test/*.js", "const test = it;\n%", "throw Error(41)"),
    "node": _javascript(
        "node --test test/*.js",
        "const { describe, test } = require('node:test');\n%",
        "require('assert').equal(41, 42)",
    ),
    "cargo": Sample(
        {"Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"', "src/lib.rs": ""},
        "tests/sum.rs",
        "%",
        passes="#[test] fn adds() {}",
        skips="#[test] #[ignore] fn later() {}",
        fails="#[test] fn wrong() {\nassert_eq!(41, 42);\n}",
        hangs="#[test] fn hangs() { loop { std::thread::park() } }",
        failed_name="wrong",
    ),
    "go": Sample(
        {"go.mod": "module example.invalid/sample\ngo 1.21\n"},
        "sum/sum_test.go",
        'package sum\nimport ("testing"; "time")\nvar long = time.Hour\n%\n',
        passes="func TestAdds(t *testing.T) {}",
        skips="func TestLater(t *testing.T) { t.Skip() }",
        fails='func TestSum(t *testing.T) { t.Run("big", func(t *testing.T) {\nt.Error(41)\n}) }',
        hangs="func TestHangs(t *testing.T) { time.Sleep(long) }",
        failed_name="TestSum/big",
        passed_target="TestAdds",
    ),
    "maven": _java(
        {"pom.xml": _POM, ".mvn/maven.config": "-o\n-Dmaven.repo.local=/usr/share/maven-repo\n"}
    ),
    "gradle": _java({"build.gradle": _GRADLE}),
}
