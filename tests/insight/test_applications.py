"""change_impact where many files hold a word, and where frameworks run the code."""

import pytest

from support.command import git, write

pytestmark = pytest.mark.anyio

WEB_APP = {
    "shop/__init__.py": "",
    "shop/price.py": "def net(amount): return amount - 1\n",
    "shop/app.py": "from fastapi import FastAPI\nfrom shop.price import net\napp = FastAPI()\n"
    "@app.get('/')\ndef price(): return net(3)\n",
    "tests/conftest.py": "from shop.app import app\n",
    "tests/test_price.py": "from shop.price import net\ndef test_net(): net(2)\n"
    "def test_other(): pass\n",
}


async def impact(project, **arguments):
    result = await project.call("change_impact", {"limit": 1000, **arguments})
    assert not result.is_error and result.data["complete"], result.text
    return result.data


def targets(answer):
    return [test["target"] for test in answer["tests"]]


def commit(root):
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(root, *step)


async def test_the_nearest_test_comes_before_the_folder_around_it(root, project):
    write(root, WEB_APP)
    tests = (await impact(project, symbol="net"))["tests"]
    assert [(test["target"], test["certainty"]) for test in tests] == [
        ("tests/test_price.py::test_net", "exact"),
        ("tests", "possible"),
    ]


async def test_a_module_is_followed_to_its_importers_however_common_its_name(root, project):
    write(root, {f"other/p{n}.ts": "export const provider = 'provider'\n" for n in range(310)})
    write(
        root,
        {
            "rate.ts": "export function rate() { return 1 }\n",
            "tax-provider.ts": "import { rate } from './rate'\nrate()\n",
            "cart.ts": "import './tax-provider'\nexport const cart = 1\n",
            "cart.test.ts": "import { cart } from './cart'\nit('is', () => cart)\n",
            "other/p.test.ts": "import { provider } from './p1'\nit('is', () => provider)\n",
            "other/tax-provider.ts": "export const namesake = 1\n",
            "other/tax.test.ts": "import './tax-provider'\n",
            "seed.py": "def seed(): ...\n",
            "steps/0001_initial.py": "from seed import seed\nseed()\n",
            "test_steps.py": "def test_up(): __import__('steps.0001_initial')\n",
        },
    )
    assert targets(await impact(project, symbol="rate")) == ["cart.test.ts"]
    assert targets(await impact(project, symbol="seed.seed")) == ["test_steps.py"]


async def test_a_string_that_holds_part_of_a_files_name_does_not_load_it(root, project):
    write(
        root,
        {
            "f.ts": "export function f() {}\n",
            "a.config.ts": "import { f } from './f'\nf()\n",
            "other.ts": "export const key = 'config'\n",
            "other.test.ts": "import { key } from './other'\nit('is', () => key)\n",
        },
    )
    answer = await impact(project, symbol="f", file="f.ts")
    assert [caller["path"] for caller in answer["callers"]] == ["a.config.ts"]
    assert not answer["tests"]


async def test_a_file_and_a_line_choose_among_namesakes(root, project):
    for name in "ab":
        test = f"from {name} import run\ndef test_it(): run()\n"
        write(root, {f"{name}.py": "def run(): ...\n", f"test_{name}.py": test})
    assert "Give `file` and `line`" in (await project.call("change_impact", {"symbol": "run"})).text
    for place in ({"symbol": "run", "line": 1}, {"symbol": "run"}, {"line": 1}):
        assert targets(await impact(project, file="b.py", **place)) == ["test_b.py::test_it"]
    refusal = await project.call("change_impact", {"file": "b.py", "line": 1, "range": "HEAD"})
    assert refusal.is_error and "not both" in refusal.text


async def test_a_module_that_nothing_imports_reaches_nothing(root, project):
    point = "def left(point): return point.x, getattr(point, 'x')\n"
    write(root, {"a.py": point, "test_a.py": "from a import left\ndef test_left(): left(1)\n"})
    commit(root)
    write(root, {"lonely.py": "x=1\n"})
    answer = await impact(project)
    assert not answer["callers"] and not answer["tests"]
    write(root, {"test_b.py": "import a, lonely\ndef test_module(): a.left(lonely)\n"})
    assert "left" in [caller["name"] for caller in (await impact(project))["callers"]]


async def test_a_doubtful_test_is_kept_only_if_it_can_load_the_change(root, project):
    write(
        root,
        {
            "plugins/mail.py": "def send(): ...\n",
            "use.py": "def deliver(module): module.send()\n",
            "test_imports.py": "from plugins import mail\nfrom use import deliver\n"
            "def test_it(): deliver(mail)\n",
            "test_loads.py": "from use import deliver\n"
            "def test_it(): deliver(__import__('plugins.mail'))\n",
            "test_unrelated.py": "from use import deliver\ndef test_it(): deliver(None)\n",
        },
    )
    chosen = targets(await impact(project, symbol="send"))
    assert chosen == ["test_imports.py::test_it", "test_loads.py::test_it"]


async def test_a_test_that_starts_spring_runs_the_classes_that_it_manages(root, project):
    write(
        root,
        {
            "Mailer.java": "@Component class Mailer { @PostConstruct void open() {} }\n",
            "MailerTest.java": "class MailerTest { @Test void t() { new Mailer().open(); } }\n",
            "AppTest.java": "@SpringBootTest class AppTest { @Test void starts() {} }\n",
            "PlainTest.java": "class PlainTest { @Test void t() {} }\n",
        },
    )
    assert targets(await impact(project, symbol="open")) == ["MailerTest.java", "AppTest.java"]


async def test_a_change_that_reaches_far_is_followed_from_file_to_file(root, project):
    # Each link is sought in every file, since a comment in each holds all their names.
    count = 110
    names = f"# {' '.join(f'link{n}' for n in range(count))}\n"
    write(root, {"m0.py": "def link0(): ...\n"})
    for n in range(1, count):
        code = f"from m{n - 1} import link{n - 1}\ndef link{n}(): link{n - 1}()\n"
        write(root, {f"m{n}.py": names + code})
    for n in (0, count - 1):
        write(root, {f"test_{n}.py": f"from m{n} import link{n}\ndef test_it(): link{n}()\n"})
    write(root, {"test_unrelated.py": "def test_it(): pass\n"})
    answer = await impact(project, symbol="link0")
    assert targets(answer) == ["test_0.py::test_it", f"test_{count - 1}.py"]
    assert "from file to file" in str(answer["notes"])


async def test_a_diff_may_have_any_number_of_files(root, project):
    write(root, WEB_APP)
    commit(root)
    write(root, {f"new/n{n}.py": f"N{n} = 1\n" for n in range(301)})
    write(root, {"shop/price.py": "def net(amount): return amount\n"})
    answer = await impact(project)
    assert answer["totals"]["changed"] > 301
    assert targets(answer)[0] == "tests/test_price.py::test_net"


GO_MODULE = {"go.mod": "module m\n"}
JAVA, JAVA_TESTS = "src/main/java/a/", "src/test/java/a/"
UNNAMED_RUNS = {
    "an import that is lost": (
        "net",
        "cart.test.ts",
        {
            "price.ts": "export function net() {}\n",
            "price.test.ts": "import { net } from './price'\nnet()\n",
            "cart.ts": "import { net } from '~app'\nexport function total() { net() }\n",
            "cart.test.ts": "import { total } from './cart'\ntotal()\n",
        },
    ),
    "a module that is loaded by name": (
        "Job.run",
        "test_loaded.py::test_it",
        {
            "jobs.py": "class Job:\n    def run(self): ...\n",
            "test_direct.py": "from jobs import Job\ndef test_it(): Job().run()\n",
            "test_loaded.py": "from importlib import import_module\n"
            "def test_it(): import_module('jobs').Job().run()\n",
        },
    ),
    "reflection": (
        "Job.go",
        f"{JAVA_TESTS}NamedTest.java",
        {
            f"{JAVA}Job.java": "package a;\npublic class Job { public void go() {} }\n",
            f"{JAVA_TESTS}JobTest.java": "package a;\n"
            "class JobTest { void t() { new Job().go(); } }\n",
            f"{JAVA_TESTS}NamedTest.java": "package a;\n"
            'class NamedTest { void t() { Class.forName("a.Job").getMethod("go"); } }\n',
        },
    ),
    "a package that is imported for its init": (
        "Add",
        "user/user_test.go",
        {
            **GO_MODULE,
            "plug/plug.go": "package plug\nfunc Add() {}\nfunc init() { Add() }\n",
            "user/user.go": 'package user\nimport _ "m/plug"\n',
            "user/user_test.go": "package user\nfunc TestIt() {}\n",
        },
    ),
    "a test inside a package": (
        "prepare",
        "pkg/test_inside.py",
        {
            "pkg/__init__.py": "def prepare(): ...\nprepare()\n",
            "pkg/test_inside.py": "def test_it(): ...\n",
        },
    ),
    "a top-level variable": (
        "connect",
        "test_other.py",
        {
            "db.py": "def connect(): ...\nDB = connect()\ndef other(): ...\n",
            "test_other.py": "from db import other\ndef test_it(): other()\n",
        },
    ),
    "the else of a main guard": (
        "embed",
        "test_cli.py",
        {
            "cli.py": "def embed(): ...\nif __name__ == '__main__': pass\nelse: embed()\n",
            "test_cli.py": "import cli\ndef test_it(): ...\n",
        },
    ),
    "a handler that another test names": (
        "handle",
        "test_fired.py",
        {
            "events.py": "from bus import on\n@on('a')\ndef handle(): ...\n",
            "test_direct.py": "from events import handle\ndef test_it(): handle()\n",
            "test_fired.py": "import bus, events\ndef test_it(): bus.fire('a')\n",
        },
    ),
    "a method that the library calls": (
        "Tag.String",
        "print_test.go",
        {
            **GO_MODULE,
            "tag.go": 'package m\ntype Tag struct{}\nfunc (Tag) String() string { return "" }\n'
            "func Show() string { return Tag{}.String() }\n",
            "print_test.go": 'package m\nimport "fmt"\nfunc TestIt() { fmt.Sprint(Tag{}) }\n',
        },
    ),
    "a destructor": (
        "flush",
        "tests/log.rs",
        {
            "Cargo.toml": '[package]\nname = "m"\n',
            "src/lib.rs": "pub struct Log;\nfn flush() {}\npub fn idle() {}\n"
            "impl Drop for Log { fn drop(&mut self) { flush() } }\n",
            "tests/log.rs": "#[test]\nfn it() { let _log = m::Log; }\n",
            "tests/idle.rs": "#[test]\nfn it() { m::idle(); }\n",
        },
    ),
}


@pytest.mark.parametrize("case", UNNAMED_RUNS)
async def test_a_test_that_runs_a_symbol_indirectly_is_chosen(root, project, case):
    symbol, test, files = UNNAMED_RUNS[case]
    write(root, files)
    chosen = targets(await impact(project, symbol=symbol))
    assert test in chosen and "tests/idle.rs" not in chosen


async def test_doubtful_tests_that_are_left_out_are_counted(root, project):
    write(
        root,
        {
            "jobs.py": "class Job:\n    def run(self): ...\n",
            "test_direct.py": "from jobs import Job\ndef test_it(): Job().run()\n",
            "test_stranger.py": "def test_it(thing): thing.run()\n",
        },
    )
    answer = await impact(project, symbol="Job.run")
    assert targets(answer) == ["test_direct.py::test_it"]
    assert any("Doubts lead to 1 more" in note for note in answer["notes"])


SMALL_CHANGES = {
    "an import that nothing uses": (
        {"c.py": "def g(): ...\n", "test_c.py": "import c\ndef test_it(): ...\n"},
        {"c.py": "import plugin\ndef g(): ...\n"},
        "test_c.py",
    ),
    "two aliases that swap": (
        {
            "a.ts": "export const a = 1, b = 2\n",
            "c.ts": "import { a as x, b as y } from './a'\nexport const g = () => x - y\n",
            "c.test.ts": "import { g } from './c'\ng()\n",
        },
        {"c.ts": "import { b as x, a as y } from './a'\nexport const g = () => x - y\n"},
        "c.test.ts",
    ),
    "a name that is used and passed on": (
        {
            **dict.fromkeys(("a.py", "b.py"), "def f(): ...\n"),
            "c.py": "from a import f\ndef g(): f()\n",
            "test_c.py": "from c import f\ndef test_it(): f()\n",
        },
        {"c.py": "from b import f\ndef g(): f()\n"},
        "test_c.py::test_it",
    ),
    "a new package file": (
        {"pkg/m.py": "def g(): ...\n", "test_m.py": "from pkg.m import g\ndef test_it(): g()\n"},
        {"pkg/__init__.py": "raise RuntimeError\n"},
        "test_m.py",
    ),
    "a directive in a comment": (
        {
            **GO_MODULE,
            "a.go": "package m\n\n//go:embed a.txt\nvar Text string\n",
            "a_test.go": "package m\nfunc TestIt() { print(Text) }\n",
        },
        {"a.go": "package m\n\n//go:embed b.txt\nvar Text string\n"},
        "a_test.go",
    ),
}


@pytest.mark.parametrize("case", SMALL_CHANGES)
async def test_a_change_outside_any_function_reaches_its_test(root, project, case):
    before, after, test = SMALL_CHANGES[case]
    write(root, before)
    commit(root)
    write(root, after)
    assert targets(await impact(project)) == [test]


async def test_a_new_module_reaches_nothing_though_its_name_is_a_common_word(root, project):
    user = "def show(point): return point.x, 'added'\n"
    write(root, {"a.py": user, "test_a.py": "from a import show\ndef test_it(): show(1)\n"})
    commit(root)
    write(root, {"added.py": "x = 1\n"})
    assert (await impact(project))["totals"] == {"changed": 2, "callers": 0, "tests": 0}
