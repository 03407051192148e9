"""Cargo and Go workspaces, and Maven and Gradle builds of several modules."""

import pytest

from shell.layouts import check_reruns, expect, run
from shell.samples import SAMPLES, outcome
from support.command import write

pytestmark = [pytest.mark.anyio, pytest.mark.outside]


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


CORE = """mod a;
mod data;
/// ```
/// assert!(false);
/// ```
/// ```
/// assert!(true);
/// ```
pub fn explode() { panic!("41") }
#[test]
fn works() { explode() }
#[test]
fn works_too() {}
"""


async def test_a_cargo_workspace_whose_root_is_a_package(project, root):
    files = {
        "Cargo.toml": crate("top", '[workspace]\nmembers = ["crates/*"]\nexclude = ["fuzz"]'),
        "src/lib.rs": "#[test] fn works() {}",
        "crates/core1/Cargo.toml": crate("core1"),
        "crates/core1/src/lib.rs": CORE,
        "crates/core1/src/a.rs": "#[test] fn one() {}",
        "crates/core1/src/data.rs": "#[test] fn one() {}",
        "fuzz/Cargo.toml": crate("fuzz"),
        "stray/Cargo.toml": crate("stray"),
    }
    write(root, files)
    result = await run(project)
    assert outcome(result) == ("FAILED", 7, 5, 2, 0), result.text
    assert "Tests for Cargo in fuzz, Cargo in stray were not run" in result.text
    await check_reruns(project, result)
    await expect(
        project,
        {
            "crates/core1/src/lib.rs": ("FAILED", 3, 1),
            "crates/core1/src/a.rs": ("PASSED", 1, 0),
            ("src/lib.rs", "crates/core1/src/lib.rs:13"): ("PASSED", 2, 0),
            "crates": ("FAILED", 4, 2),
            "_too": ("PASSED", 1, 0),
        },
    )


GO = """package it
import "testing"
func TestAdd(t *testing.T) {
    t.Run("a+b (x)", func(t *testing.T) {
        t.Error(41)
    })
    t.Run("a+b (x) too", func(t *testing.T) {})
}
func TestAddMore(t *testing.T) {}
"""
GO_FINE = 'package it\nimport "testing"\nfunc Test%s(t *testing.T) {}\n'


async def test_a_go_workspace(project, root):
    write(root, {f"{name}/go.mod": f"module example.invalid/{name}\ngo 1.21\n" for name in "abc"})
    write(root, {"go.work": "go 1.21\nuse (\n\t./a\n\t./b\n\t// ./c\n)\n", "a/add_test.go": GO})
    write(root, {"a/one_test.go": GO_FINE % "One", "b/b_test.go": GO_FINE % "Add"})
    write(root, {"c/c_test.go": GO_FINE % "C"})
    result = await run(project)
    assert outcome(result) == ("FAILED", 5, 4, 1, 0), result.text
    assert "Tests for Go in c were not run" in result.text
    await check_reruns(project, result)
    await expect(
        project,
        {
            "TestAdd/a+b_(x)": ("FAILED", 0, 1),
            "a/one_test.go": ("PASSED", 1, 0),
            ("a/add_test.go:7", "b", "More"): ("PASSED", 3, 0),
            ("b", "TestNone"): ("ERROR", 1, 0),
            "c": ("PASSED", 1, 0),
        },
    )


def java(name, body):
    test = f"@org.junit.Test public void it() {{\n{body}\n}}"
    return f"package demo;\npublic class {name} {{\n{test}\n}}"


MODULES = {
    "a/src/main/java/demo/Sum.java": "package demo; public class Sum { static int n = 41; }",
    "a/src/test/java/demo/SumTest.java": java("SumTest", ""),
    "b/src/test/java/demo/UseTest.java": java(
        "UseTest", "org.junit.Assert.assertEquals(1, Sum.n);"
    ),
    "b/src/test/java/demo/FineTest.java": java("FineTest", ""),
}


def maven_modules():
    files = dict(SAMPLES["maven"].files)
    modules = "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"
    files["pom.xml"] = files["pom.xml"].replace("<properties>", f"{modules}<properties>")
    place = "<groupId>demo</groupId><artifactId>{}</artifactId><version>1</version>"
    needs = f"<dependencies><dependency>{place.format('a')}</dependency></dependencies>"
    for name, more in (("a", ""), ("b", needs)):
        files[f"{name}/pom.xml"] = (
            f"<project><modelVersion>4.0.0</modelVersion><parent>{place.format('sample')}</parent>"
            f"<artifactId>{name}</artifactId>{more}</project>"
        )
    return files


def gradle_modules():
    shared = f"subprojects {{\n{SAMPLES['gradle'].files['build.gradle']}\n}}"
    needs = "dependencies { testImplementation project(':a') }"
    return {"settings.gradle": "include 'a', 'b'", "build.gradle": shared, "b/build.gradle": needs}


@pytest.mark.parametrize("build", [maven_modules, gradle_modules])
async def test_a_build_of_several_modules(project, root, build):
    write(root, MODULES | build())
    result = await run(project)
    assert outcome(result) == ("FAILED", 3, 2, 1, 0) and not result.data["notes"], result.text
    assert result.data["failed_tests"] == ["demo.UseTest.it"]
    targets = ("demo.UseTest.it", "b/src/test/java/demo/FineTest.java")
    await expect(project, {targets: ("FAILED", 1, 1)})
