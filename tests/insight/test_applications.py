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
