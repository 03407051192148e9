"""The permission rules on an archive hold for the files that are unpacked from it."""

import pytest

from index.test_installed_java import SOURCES, pack
from support.command import configure

pytestmark = pytest.mark.anyio


async def test_a_rule_on_a_jar_hides_its_classes(code):
    pack(code.root / "lib/pairs-sources.jar", SOURCES)
    pack(code.root / "lib/pairs.jar", {"org/pairs/Pair.class": b""})
    code.write({"Item.java": "import org.pairs.Pair;\nclass Item { Pair<Item, String> pair; }\n"})
    at_use = {"file": "Item.java", "line": 2, "symbol": "Pair"}
    configure({"permission": {"external_directory": "allow"}})
    (unpacked,) = (await code.call("find_definition", **at_use)).data["locations"]
    assert "class Pair" in (await code.call("read_file", path=unpacked["path"])).text

    configure({"permission": {"external_directory": "allow", "read": {"lib/*": "deny"}}})
    hidden = await code.call("find_definition", **at_use)
    assert not hidden.data["locations"] and "were left out" in hidden.text
    assert "class Pair" not in await code.refusal("read_file", path=unpacked["path"])
