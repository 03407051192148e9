"""Text that is not read as code is counted and named, and no edit takes it for nothing."""

import json

import pytest

from support.command import write

pytestmark = pytest.mark.anyio

USERS = {
    "component": (
        {"u.ts": "export function useX() {}\n"},
        "useX",
        {"P.astro": "---\nimport { useX } from './u'\nuseX()\n---\n"},
    ),
    "dialect": ({"a.py": "def _fmt(): ...\n"}, "_fmt", {"n.pyx": "from a import _fmt\n_fmt()\n"}),
    "script": (
        {"a.py": "def _fmt(): ...\n"},
        "_fmt",
        {"bin/tool": "#!/usr/bin/env xonsh\nfrom a import _fmt\n"},
    ),
    "mapper": (
        {"Dao.java": "interface Dao {\n  int delivery();\n}\n"},
        "delivery",
        {"Dao.xml": '<update id="delivery"/>\n'},
    ),
    "getter in a template": (
        {"Post.java": "class Post {\n  String getTitle() { return null; }\n}\n"},
        "getTitle",
        {"post.html": '<h1 th:text="${post.title}"></h1>\n'},
    ),
    "dashed prop": (
        {"p.ts": "export interface Props {\n  isBusy: boolean;\n}\n"},
        "isBusy",
        {"P.astro": "<my-row is-busy={true} />\n"},
    ),
    "default export": (
        {"format.ts": "export default function pretty() {}\n"},
        "pretty",
        {"P.astro": "<script>import show from './format'</script>\n"},
    ),
    "too large to parse": (
        {"a.py": "def _fmt(): ...\n"},
        "_fmt",
        {"big.py": "from a import _fmt\n" + "#" * (2 << 20)},
    ),
}


@pytest.mark.parametrize("kind", USERS)
async def test_a_file_that_is_not_parsed_is_named_by_every_tool(project, root, kind):
    own, symbol, other = USERS[kind]
    write(root, {**own, **other})
    ((path, _),) = other.items()

    found = await project.call("find_references", {"symbol": symbol})
    assert "in the code that was read" in found.text
    assert f" in {path}" in found.text
    assert [entry["path"] for entry in found.data["unread"]] == [path]

    deleted = await project.call("edit_symbol", {"symbol": symbol, "action": "delete"})
    assert deleted.is_error
    assert f"{path}:" in deleted.text

    renamed = await project.call("rename_symbol", {"symbol": symbol, "new_name": "other"})
    assert "INCOMPLETE" in renamed.text.split("\n")[0]
    assert f"\n{path}:" in renamed.text
    assert renamed.data["complete"] is False


async def test_dead_code_chains_and_impact_know_of_such_files(code):
    code.write(
        {
            "a.py": """
                def _fmt(): ...
                def _documented(): ...
                def _inner(): ...
                def outer(): _inner()
            """,
            "bin/tool": "#!/usr/bin/env xonsh\nfrom a import _fmt, outer\n",
            "README.md": "`_documented` is described here.\n",
            "P.astro": "<script>_documented()</script>\n",
        }
    )
    assert await code.names("find_dead_code", file="a.py") == ["_documented"]
    for tool in ("trace_call_chains", "change_impact"):
        result = await code.call(tool, symbol="_inner")
        assert "not read as code: bin/tool (outer)." in result.text


async def test_prose_only_gets_a_note(code):
    code.write(
        {
            "a.py": '''
                def old(): ...
                def new():
                    """Replaces old in most cases."""
                    # Unlike old, it is quick.
            ''',
            "docs/guide.md": "Call `old`.\n",
            "web.ts": "export const old = 1;\n",
        }
    )
    found = await code.call("find_references", symbol="a.old")
    assert found.text.startswith("No references to old were found.\n")
    assert found.data["occurrences"] == {"own": 1, "possible": 0, "other": 0, "text": 4}
    renamed = await code.call("rename_symbol", symbol="a.old", new_name="b", dry_run=True)
    assert renamed.text.startswith("Would rename function old to b at 1 site:\n")
    deleted = await code.call("edit_symbol", symbol="a.old", action="delete")
    assert "a.py:3, a.py:4, web.ts, docs/guide.md" in deleted.text
    assert "def old" not in (code.root / "a.py").read_text()


async def test_force_deletes_and_says_what_is_left(code):
    code.write(
        {
            "a.py": "def go(): ...\ndef stay(): ...\n",
            "b.py": "import a\na.go()\ngetattr(a, 'go')\n",
            "run.ps1": "python -c 'import a; a.go()'\n",
        }
    )
    deleted = await code.call("edit_symbol", symbol="go", action="delete", force=True)
    assert "Uses that are now broken (1): b.py:2." in deleted.text
    assert "Possible uses that remain (2): run.ps1:1, b.py:3." in deleted.text
    assert (code.root / "a.py").read_text() == "def stay(): ...\n"


async def test_a_private_member_is_found_where_reflection_names_it(code):
    code.write(
        {
            "A.java": "class A {\n  private int count;\n}\n",
            "ATest.java": 'class ATest { void f(A a) { set(a, "count", 1); } }\n',
            "B.java": "class B { int f(Unknown u) { return u.count; } }\n",
        }
    )
    found = await code.call("find_references", symbol="A.count")
    assert "1 in strings, at ATest.java:1" in found.text
    assert found.data["occurrences"] == {"own": 1, "possible": 0, "other": 1, "text": 1}


async def test_a_language_that_is_not_read_is_not_called_absent(code):
    code.write({"a.pl": "package Repo;\nsub save {}\n", "b.ts": "let x = 1;\n"})
    refusal = await code.refusal("find_references", symbol="save")
    assert "not defined in this project" not in refusal
    assert "hold `save`: a.pl" in refusal
    assert "hold `save`: a.pl" in (await code.call("find_symbols", name="save")).text
    assert "not read: 1 .pl files" in (await code.call("project_map")).text


async def test_a_protected_file_keeps_a_symbol_but_is_not_named(code):
    rules = {"permission": {"read": {"private/*": "deny"}}}
    code.write(
        {
            "kodine.json": json.dumps(rules),
            "a.py": "def go(): ...\nTOKEN = 1\n",
            "private/job.yaml": "run: a.go\n",
            ".env": "TOKEN=2\n",
        }
    )
    found = await code.call("find_references", symbol="go")
    refusal = await code.refusal("edit_symbol", symbol="go", action="delete")
    renamed = await code.call("rename_symbol", symbol="go", new_name="start", dry_run=True)
    assert "INCOMPLETE" in renamed.text.split("\n")[0]
    for text in (found.text + json.dumps(found.data), refusal, renamed.text):
        assert "protect were left out" in text
        assert "job.yaml" not in text
    secret = await code.call("find_references", symbol="TOKEN")
    assert secret.text == "No references to TOKEN were found."


async def test_arguments_and_keys_that_may_fill_a_field_are_listed(code):
    code.write(
        {
            "models.py": """
                from django.db import models
                class Book(models.Model):
                    price = models.IntegerField()
                Book.objects.create(price=3)  # =price
                session.query(Book).filter_by(price=3)  # =price
                def pay(price): ...
                pay(price=3)
            """,
            "order.ts": """
                import { z } from "zod";
                import { send, Simplify } from "library";
                const Schema = z.object({ total: z.number() });
                export const sum = (o: z.infer<typeof Schema>) => o.total; // ?total
                type Props = { tone: string };
                export const read = (p: Simplify<Props>) => p.tone; // ?tone
                send({ tone: "dark" }); // ?tone
                const other: { tone: number } =
                  { tone: 1 };
            """,
        }
    )
    await code.check("price", symbol="Book.price")
    await code.check("tone", symbol="Props.tone")
    await code.check("total", **code.at("order.ts", "total: z"))


async def test_a_method_behind_a_library_s_object_is_not_dead(code):
    code.write(
        {
            "a.py": """
                from flask import g
                from django.http import HttpRequest
                from sqlalchemy.orm import Mapped
                from traitlets import Instance
                class User:
                    def _touch(self): ...
                    def _rev(self): ...
                    def _idle(self): ...
                    def _greet(self): ...
                    def _label(self): ...
                class Post:
                    author: Mapped["User"]
                def view(request: HttpRequest, post: Post):
                    request.user._greet()
                    post.author._label()
                class Van:
                    driver = Instance(User)
                    def go(self):
                        self.driver._rev()
                def f():
                    g.user._touch()
            """,
            "a.go": """
                package a
                import "database/sql"
                type Item struct{}
                func (Item) ship() {}
                func F(n sql.Null[Item]) { n.V.ship() }
            """,
        }
    )
    assert await code.names("find_dead_code", file=".") == ["User._idle"]


async def test_a_changed_import_path_leaves_a_possible_use(code):
    code.write(
        {
            "tools/helpers/core.py": "def price(): ...\n",
            "jobs/nightly/run.py": """
                import sys
                sys.path.insert(0, "tools/helpers")
                from core import price
                price()
            """,
        }
    )
    found = (await code.call("find_references", symbol="price")).data["locations"]
    assert [hit["line"] for hit in found] == [3, 4]


async def test_an_inherited_constructor_is_used_by_its_heirs(code):
    code.write(
        {
            "a.py": "class Base:\n    def __init__(self, size): ...\nclass Plain(Base): ...\n",
            "b.py": """
                from a import Plain
                Plain(1)  # =init
                class Own(Plain):
                    def __init__(self):
                        super().__init__(2)  # =init
                Own()
            """,
        }
    )
    await code.check("init", symbol="Base.__init__")


@pytest.mark.parametrize("text", ["type Swapped", "= Omit", "string", "remark"])
async def test_a_column_on_no_name_is_refused(code, text):
    code.write(
        {
            "a.ts": """
                interface Wide { size: number }
                type Swapped = Omit<Wide, 'size'> & { size: string }; // remark
            """
        }
    )
    refusal = await code.refusal("rename_symbol", new_name="x", **code.at("a.ts", text))
    assert "Swapped (column 6)" in refusal
    assert await code.names("find_definition", **code.at("a.ts", "size'>")) == ["Wide.size"]


async def test_a_qualified_name_in_a_file_is_never_taken_for_a_namesake(code):
    code.write(
        {
            "a.py": "class Radio:\n    def play(self): ...\nclass Tape:\n    def play(self): ...\n",
            "b.py": "from a import Radio, Tape\nRadio().play()\nTape().play()\n",
        }
    )
    assert await code.names("find_definition", symbol="Tape.play", file="b.py") == ["Tape.play"]
    assert "not known" in await code.refusal("find_definition", symbol="Disc.play", file="b.py")


@pytest.mark.parametrize("definition", ["function load() {}", "const load = () => {};"])
async def test_a_function_that_a_hook_hands_out_is_followed_to_its_users(project, root, definition):
    files = {
        "hook.ts": f"export function useCart() {{\n  {definition}\n  return {{ load }};\n}}\n",
        "page.ts": 'import { useCart } from "./hook";\nuseCart().load();\n',
        "other.ts": "function load() {}\nload();\nexport {};\n",
        "P.astro": "---\nconst { load } = useCart()\n---\n",
    }
    write(root, files)
    target = {"file": "hook.ts", "line": 2, "symbol": "load"}

    found = (await project.call("find_references", target)).data
    hits = [(hit["path"], hit["certainty"]) for hit in found["locations"]]
    assert hits == [("hook.ts", "exact"), ("page.ts", "possible")]
    assert [file["path"] for file in found["unread"]] == ["P.astro"]

    # The field keeps its name, so its users need no change.
    renamed = await project.call("rename_symbol", {**target, "new_name": "fetchAll"})
    assert renamed.data["complete"]
    assert "{ load: fetchAll }" in (root / "hook.ts").read_text()
