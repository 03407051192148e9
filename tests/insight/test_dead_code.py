"""find_dead_code on many files: where it looks for a top-level name, and how it goes on."""

from functools import partial

import pytest

from support.clock import LIMIT, Clock, open_clocked
from support.command import write

pytestmark = pytest.mark.anyio


def paths(result):
    return [place["path"] for place in result.data["locations"]]


async def test_a_top_level_name_is_sought_in_the_files_that_can_import_it(root, project):
    write(root, {f"p/{name}.py": "_LOG = 1\n" for name in ("idle", "taken", "patched", "__init__")})
    write(
        root,
        {
            "p/user.py": "from .taken import _LOG as first\nfrom . import _LOG as second\n",
            "test_p.py": "patch('p.patched._LOG')\n",
            "stranger.py": "def show(thing): return thing._LOG\n",
        },
    )
    assert paths(await project.call("find_dead_code", {"file": "p"})) == ["p/idle.py"]


async def test_a_search_that_ran_out_of_time_goes_on_where_it_stopped(root):
    files = {f"m{n}.py": f"def _idle{n}(): ...\n" for n in range(10, 30)}
    write(root, files)
    clock, counts = Clock(), []
    async with open_clocked(root, clock) as (project, host):
        await host.index.build(lambda done, total: None)
        for _ in range(2):
            clock.before_reading(30, partial(clock.advance, LIMIT + 1))
            result = await project.call("find_dead_code", {"file": "."})
            counts.append(len(paths(result)))
            assert f"time ran out with {len(files) - counts[-1]} files unsearched" in result.text
        assert 0 < counts[0] < counts[1]
        clock.at = None
        result = await project.call("find_dead_code", {"file": "."})
        assert paths(result) == list(files) and "Incomplete" not in result.text
        write(root, {"user.py": "from m10 import _idle10\n"})
        assert "m10.py" not in paths(await project.call("find_dead_code", {"file": "."}))


@pytest.mark.parametrize(
    ("package", "use"),
    [
        ("from . import impl as api\n", "from pkg import api\napi._load()\n"),
        ("from . import impl\ndef get(): return impl\n", "from pkg import get\nget()._load()\n"),
        ("from . import impl as api\n", "from pkg import api\n_load = api._load\nprint(_load)\n"),
    ],
)
async def test_a_module_that_is_handed_on_keeps_its_names_alive(root, project, package, use):
    impl = "def _load(): ...\ndef _idle(): ...\n"
    write(root, {"pkg/__init__.py": package, "pkg/impl.py": impl, "use.py": use})
    result = await project.call("find_dead_code", {"file": "pkg"})
    assert [place["name"] for place in result.data["locations"]] == ["_idle"]
