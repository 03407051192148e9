import pytest

from kodine.api import Project
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from kodine.index.deadline import TimeLimits
from kodine.tools.user import Nobody
from support.clock import Clock
from support.command import configure, write

pytestmark = pytest.mark.anyio

APP = {
    "app/__init__.py": "",
    "app/store.py": "class Store:\n def load(self): ...\n def _own(self): ...\nclass Spare: ...\n",
    "app/clock.py": "from enum import Enum\ndef time(): ...\n",
    "app/mail/send.py": "from app.mail.text import wrap\ndef send(): wrap()\n",
    "app/mail/text.py": "def wrap(): ...\n".encode("utf-16"),
    "app/jobs.py": "from app.mail import send\ndef nightly(): send.send()\n",
    **{
        f"app/views/v{n}.py": f"import time\nfrom app import store\ndef view{n}(): store.Store()\n"
        for n in range(40)
    },
}


async def mapped(project, **arguments):
    result = await project.call("project_map", arguments)
    assert not result.is_error, result.text
    return result, [file["path"] for file in result.data["files"]]


async def test_the_most_used_come_first_within_the_budget(root, project):
    write(root, APP)
    result, paths = await mapped(project, size=1000)
    assert len(result.text) <= 1000 and len(paths) < result.data["total"] == len(APP)
    assert "\napp/store.py (used by 40)\n  1 class Store: load\napp/mail/" in result.text
    assert "app/clock.py (used" not in result.text
    write(root, {"app/views/new.py": "from app.store import Store\n"})
    assert "(used by 41)" in (await mapped(project))[0].text


async def test_a_focus_brings_what_it_uses_and_what_uses_it(root, project):
    write(root, APP)
    around = ["app/mail/send.py", "app/mail/text.py", "app/jobs.py"]
    assert (await mapped(project, path="app/mail/send.py"))[1] == around
    result, paths = await mapped(project, names="send, nothing")
    assert paths == around and "Not defined: nothing" in result.text


async def test_packages_and_modules_of_other_languages(root, project):
    write(
        root,
        {
            "p/Core.java": "package p;\npublic class Core { public void run() {} }\n",
            "p/User.java": "package p;\nclass User { Core core; }\n",
            "q/Far.java": "package q;\nimport p.Core;\nclass Far { Core core; }\n",
            "web/sum.ts": "export function sum() {}\n",
            "web/app/main.ts": "import {\n  sum,\n} from '../sum'\nconst total = sum()\n",
        },
    )
    files = (await mapped(project))[0].data["files"]
    assert [(f["path"], f["users"]) for f in files[:2]] == [("p/Core.java", 2), ("web/sum.ts", 1)]


async def test_protected_files_and_bad_paths(root, project):
    write(root, {**APP, "docs/a.md": ""})
    configure({"permission": {"read": {"app/store.py": "deny"}}})
    result, _ = await mapped(project)
    assert "Store" not in f"{result}" and "were left out" in result.text
    for path, words in (("gone", "does not exist"), ("docs", "no file that can be mapped")):
        refusal = await project.call("project_map", {"path": path})
        assert refusal.is_error and words in refusal.text


async def test_users_are_counted_by_what_names_resolve_to(root, project):
    write(
        root,
        {
            "a/log.py": "class Logger:\n def rare(self): ...\n def write(self): ...\n",
            "a/alias.py": "from a.log import Logger as Pen\n",
            "a/far.py": "from a.alias import Pen\nPen().write()\n",
            "a/other.py": "from logging import Logger\nLogger().rare()\n",
        },
    )
    first = (await mapped(project))[0].data["files"][0]
    assert (first["path"], first["users"]) == ("a/log.py", 2)
    assert first["symbols"][0]["members"] == ["write", "rare"]


async def test_a_partial_map_says_so_and_shows_the_likeliest_files(root):
    write(root, APP)
    # The clock stands still, so only the wait for the references is cut short.
    limits = TimeLimits(query=0, clock=Clock())
    async with open_host(ConfigOptions(root), limits) as host:
        context = await host.context(Origin("test", "build"), host.new_caller(), Nobody())
        project = Project(host, context)
        result, paths = await mapped(project)
        assert f"the uses in {len(APP)} files were not counted. Ask again" in result.text
        assert paths[0] == "app/store.py"
        await host.index.resolve_all(lambda done, total: None)
        result, _ = await mapped(project)
        assert "Incomplete" not in result.text and "(used by 40)" in result.text
