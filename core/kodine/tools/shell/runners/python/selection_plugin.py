"""A pytest plugin that narrows a run to its targets. It runs in the project's own Python."""

import json
import os
from typing import Any

with open(os.path.join(os.path.dirname(__file__), "selection.json")) as stream:
    _ASKED = json.load(stream)


def pytest_configure(config: Any) -> None:
    """Drops the paths of `addopts`, which pytest would run as well as the targets."""
    if _ASKED["paths"]:
        config.args[:] = _ASKED["paths"]


def pytest_collection_modifyitems(config: Any, items: Any) -> None:
    """Keeps the tests with exactly the name asked for, since `-k` matches any part of a name."""
    name = _ASKED["name"]
    exact = [
        item
        for item in items
        if item.nodeid.endswith("::" + name) or item.nodeid.partition("[")[0].endswith("::" + name)
    ]
    if name and (exact or _ASKED["is_strict"]):
        kept = set(exact)
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = exact
