"""ty comes with the dev extra. pyright and bash-language-server must be on PATH."""

import pytest

from support.command import configure, write

pytestmark = [pytest.mark.anyio, pytest.mark.outside]

PYTHON = {
    # Kodine's own resolver follows no type guard, so only a server can prove the call.
    "birds.py": (
        "from typing import TypeGuard\n"
        "class Duck:\n    def quack(self) -> int:\n        return 1\n"
        "def is_duck(bird: object) -> TypeGuard[Duck]:\n    return isinstance(bird, Duck)\n"
    ),
    "main.py": (
        "from concurrent.futures import Future\n"
        "from birds import Duck, is_duck\n"
        "def run(later: Future[object]) -> int:\n"
        "    print('😀', missing)\n"
        "    return bird.quack() if is_duck(bird := later.result()) else 0\n"
    ),
}


async def answer(project, tool, **arguments):
    result = await project.call(tool, arguments)
    assert not result.is_error and " failed: " not in result.text, result.text
    return result


@pytest.mark.parametrize("name", ["ty", "pyright"])
async def test_python(root, project, name):
    write(root, PYTHON)
    configure({"lsp": {name: {"timeout": 120}}})

    async def errors():
        found = (await answer(project, "diagnostics", path="main.py")).data["diagnostics"]
        return [(entry["line"], entry["column"], entry["source"]) for entry in found]

    assert await errors() == [(4, 16, name)]
    for deep, certainty in ((False, "possible"), (True, "exact")):
        found = await answer(project, "find_references", symbol="Duck.quack", deep=deep)
        assert [hit["certainty"] for hit in found.data["locations"]] == [certainty]
    assert f"{name} checked 1 of 1" in found.text
    library = await answer(project, "find_definition", file="main.py", line=5, symbol="result")
    assert "method Future.result" in library.text
    write(root, {"birds.py": PYTHON["birds.py"].replace("-> int", "-> object")})
    assert await errors() == [(4, 16, name), (5, 12, name)]


async def test_bash_s_server_comes_before_the_index(root, project):
    main = "source ./lib.sh\nmain() {\n  echo 😀; greet\n}\n"
    write(root, {"lib.sh": "# Greets.\nfunction greet {\n  echo hi\n}\n", "main.sh": main})
    configure({"lsp": {"bash": {"timeout": 120}}})
    for tool, arguments, expected in (
        ("find_references", {"symbol": "greet"}, ("main.sh", 3, 11)),
        ("find_symbols", {"name": "greet"}, ("lib.sh", 2, 10)),
        ("document_symbols", {"file": "main.sh"}, ("main.sh", 2, 1)),
        ("find_definition", {"file": "main.sh", "line": 3, "column": 11}, ("lib.sh", 2, 10)),
    ):
        hits = (await answer(project, tool, **arguments)).data["locations"]
        assert [(hit["path"], hit["line"], hit["column"]) for hit in hits] == [expected], tool
