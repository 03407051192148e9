import json
import random
from functools import partial
from textwrap import dedent

import pytest

from kodine.index.languages import LANGUAGES
from support.clock import LIMIT, Clock, open_clocked
from support.command import write
from support.mcp_client import Mcp, text_of

pytestmark = pytest.mark.anyio

SHOP = {
    "shop/cart.py": '''
        from shop.money import round_half_up


        class Cart:
            """What a customer is about to buy."""

            def total(self):
                """Adds up the prices of the items, with the discount taken off."""
                return round_half_up(sum(item.price for item in self.items) - self.discount)

            def add(self, item):
                if item.is_sold_out:
                    raise ValueError(f"We have run out of this article: {item}")
                self.items.append(item)
    ''',
    "shop/money.py": """
        def round_half_up(amount):
            return int(amount + 0.5)


        def round_half_down(amount):
            return int(amount - 0.5)
    """,
    "shop/checkout.py": """
        from shop.cart import Cart


        def charge(cart: Cart, card):
            return card.pay(cart.total())
    """,
    "shop/mail.py": """
        def sendReceiptByEmail(order):
            return smtp.deliver(order)
    """,
    "tests/test_cart.py": """
        from shop.cart import Cart


        def test_total_takes_the_discount_off_the_prices():
            assert Cart().total() == 0
    """,
    "docs/hosting.md": """
        # Hosting

        ## Backups
        ```sh
        # Not a heading
        ```
        Copy the database every night.

        ## Certificates
        Renew them in time.
    """,
    "deploy/compose.yml": """
        services:
          queue:
            image: rabbitmq
    """,
}

# Each declares `retry_upload` in its own spelling, beside a definition that must not come first.
DEFINITIONS = {
    "a.py": "def other(): pass\ndef retry_upload(): pass",
    "a.ts": "function other() {}\nexport const retryUpload = () => {};",
    "a.tsx": "function Other() { return <a/>; }\nfunction RetryUpload() { return <b/>; }",
    "a.js": "function other() {}\nfunction retryUpload() {}",
    "A.java": "class A { void other() {}\nvoid retryUpload() {} }",
    "a.kt": "fun other() {}\nfun retryUpload() {}",
    "a.go": "package a\nfunc RetryUpload() {}\nfunc Other() {}",
    "a.rs": "fn other() {}\nfn retry_upload() {}",
    "a.c": "void other(void) {}\nvoid retry_upload(void) {}",
    "a.cpp": "void other() {}\nvoid retry_upload() {}",
    "A.cs": "class A { void Other() {}\nvoid RetryUpload() {} }",
    "a.php": "<?php function other() {}\nfunction retryUpload() {}",
    "A.vue": "<script setup>\nfunction retryUpload() {}\nfunction other() {}\n</script>",
    "A.svelte": "<script>\nfunction retryUpload() {}\nfunction other() {}\n</script>",
    "a.rb": "def other; end\ndef retry_upload; end",
    "a.swift": "func other() {}\nfunc retryUpload() {}",
    "a.scala": "def other() = 1\ndef retryUpload() = 2",
    "a.dart": "void other() {}\nvoid retryUpload() {}",
    "a.lua": "function other() end\nfunction retry_upload() end",
    "a.sh": "other() { :; }\nretry_upload() { :; }",
    "a.ipynb": '{"cells": [{"cell_type": "code", "source": [\n"x\\ndef retry_upload(): 1"]}]}',
}


async def first(code, query, **arguments):
    hit = (await code.call("search_code", query=query, **arguments)).data["locations"][0]
    return hit["path"], hit["qualified_name"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("where are discounts applied?", ("shop/cart.py", "Cart.total")),
        ("emailing receipts", ("shop/mail.py", "sendReceiptByEmail")),
        ("Cart.add", ("shop/cart.py", "Cart.add")),
        ('It says "We have run out of this article: Socks"', ("shop/cart.py", "Cart.add")),
        ("nightly database copy", ("docs/hosting.md", "Backups")),
        ("submit", ("shop/mail.py", "sendReceiptByEmail")),
        ("round_half_up", ("shop/money.py", "round_half_up")),
        ("what is in deploy/compose.yml?", ("deploy/compose.yml", "compose.yml")),
        ('The cart says "run out"', ("shop/cart.py", "Cart.add")),
        ("<!-- rabbitmq -->", ("deploy/compose.yml", "compose.yml")),
        ("rabbitmq", ("deploy/compose.yml", "compose.yml")),
        (
            "test of the discount",
            ("tests/test_cart.py", "test_total_takes_the_discount_off_the_prices"),
        ),
    ],
)
async def test_the_best_answer_comes_first(code, query, expected):
    code.write(SHOP)
    assert await first(code, query) == expected


async def test_every_language_is_searched(code):
    code.write({f"{path}_/{path}": text for path, text in DEFINITIONS.items()})
    assert {LANGUAGES.of(path).name for path in DEFINITIONS} == {each.name for each in LANGUAGES}
    for path in DEFINITIONS:
        _, name = await first(code, "retrying uploads", path=f"{path}_")
        assert name.lower().replace("_", "").endswith("retryupload"), path


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ('File "/srv/venv/lib/pkg/two/job.py", line 90, in second', "pkg/two/job.py"),
        ('File "C:\\Users\\a b\\pkg\\two\\job.py", line 2, in second', "pkg/two/job.py"),
        ("    at second (webpack:///./web/two/job.ts:2:11)", "web/two/job.ts"),
        ("\tat org.two.Job.second(Job.java:3)", "src/org/two/Job.java"),
        ("\t/home/ci/app/two/job.go:3 +0x1d", "app/two/job.go"),
        ("See https://example.org/repo/blob/main/pkg/two/job.py#L2", "pkg/two/job.py"),
    ],
)
async def test_a_frame_picks_its_file_and_function_among_twins(code, frame, expected):
    for twin in ("one", "two", "three"):
        code.write(
            {
                f"pkg/{twin}/job.py": "def first(): pass\ndef second(): pass\n",
                f"web/{twin}/job.ts": "function first() {}\nfunction second() {}\n",
                f"src/org/{twin}/Job.java": "class Job {\nvoid first() {}\nvoid second() {}\n}",
                f"app/{twin}/job.go": "package a\nfunc first() {}\nfunc second() {}\n",
            }
        )
    path, name = await first(code, f"It crashes\n{frame}")
    assert (path, name.rpartition(".")[2]) == (expected, "second")


async def test_a_reports_template_does_not_lead_the_search(code):
    versions = "def show_versions():\n    print('Python', 'numpy', 'Linux', 'operating system')\n"
    code.write({**SHOP, "shop/about.py": versions})
    report = """Wrong rounding
        ### Operating system
        Linux
        ### Versions
        show_versions() gives Python and numpy
        ### What happened?
        Python: 3.12.1
        - [x] I ran show_versions on Linux
    """
    assert "show_versions" not in await code.names("search_code", query=report)


async def test_what_the_best_match_calls_outranks_its_twin(code):
    code.write(SHOP)
    for called, other in (
        ("round_half_up", "round_half_down"),
        ("round_half_down", "round_half_up"),
    ):
        code.write({"shop/cart.py": SHOP["shop/cart.py"].replace("round_half_up", called)})
        names = await code.names("search_code", query="the discount gives a wrong amount")
        assert names.index(called) < names.index(other)


async def test_a_result_has_its_source_and_its_callers(code):
    code.write(SHOP)
    result = await code.call("search_code", query="prices and discounts", limit=1)
    lines = result.text.split("\n")
    assert lines[:2] == ["shop/cart.py:7-9 method Cart.total", "7\tdef total(self):"]
    assert lines[4].startswith("  used by charge shop/checkout.py:5, test_total_takes")
    assert "weaker matches; raise `limit`" in lines[5]
    (hit,) = result.data["locations"]
    assert (hit["line"], hit["end_line"], hit["certainty"]) == (7, 9, "exact")
    assert hit["callers"][0] == {"path": "shop/checkout.py", "line": 5, "within": "charge"}


async def test_any_size_is_kept_and_shows_the_matching_line(code):
    filler = "".join(f"    step_{n} = {n}\n" for n in range(300))
    far = f"    text = '{'x ' * 3000}quarantine {'y ' * 3000}'\n"
    code.write({f"m{n}.py": f"def run():\n{filler}{far}{filler}" for n in range(30)})
    for size in random.Random(1).sample(range(500, 9000), 8):
        result = await code.call("search_code", query="quarantine", size=size, limit=30)
        assert size - 450 < len(result.text) <= size
        assert size < 2000 or "x quarantine y" in result.text
        assert (len(result.data["locations"]) < 30) == ("raise `size`" in result.text)


async def test_it_says_what_it_did_not_find_or_search(code):
    code.write({**SHOP, "de.po": "zeppelin", "big.py": "zeppelin = 1\n" * 200_000})
    text = (await code.call("search_code", query="zeppelin")).text
    assert text.startswith("Nothing matches.") and "translations" in text
    assert "Not indexed: big.py (over 2 MB)" in text
    assert (
        "No result holds: zeppelin." in (await code.call("search_code", query="zeppelin cart")).text
    )
    assert "no words" in await code.refusal("search_code", query=" ?! ")
    assert "cannot exceed" in await code.refusal("search_code", query="a " * 60_000)
    assert "does not exist" in await code.refusal("search_code", query="cart", path="nowhere")


async def test_a_query_is_only_text(code):
    code.write(SHOP)
    for query in ('" OR cart* NEAR(a b) -- \\', "cart \ud800\x00\x1b[2J", "cart " + "(" * 50_000):
        assert (await first(code, query))[0].startswith("shop/c")


async def test_files_as_people_save_them(code):
    (code.root / "a.md").write_bytes("# Größe\r\nDie Fenstergröße ändern\r\n".encode("utf-16"))
    (code.root / "b.py").write_bytes(
        "\ufeffdef f():\r\n    # 重试上传失败的文件\r\n    pass\r\n".encode()
    )
    assert await first(code, "FENSTERGRÖSSE") == ("a.md", "Größe")
    assert (await code.call("search_code", query="上传失败")).text.startswith(
        "b.py:1-3 function f\n1\tdef f():\n2\t    # 重试上传失败的文件\n"
    )


async def test_an_edit_shows_at_once_and_old_versions_leave_no_trace(code):
    code.write(SHOP)
    before = (await code.call("search_code", query="discount on a receipt")).text
    await code.call("write_file", path="shop/gift.py", content="def wrap_voucher(): pass\n")
    assert await first(code, "vouchers") == ("shop/gift.py", "wrap_voucher")
    for count in range(5):
        code.write({"shop/gift.py": "discount = 1\n" * (count + 1)})
        await code.call("search_code", query="discount")
    (code.root / "shop/gift.py").unlink()
    assert (await code.call("search_code", query="discount on a receipt")).text == before


async def test_protected_files_are_left_out_whether_they_match_or_not(code):
    rules = {"permission": {"read": {"shop/checkout.py": "deny"}}}
    code.write({**SHOP, ".env": "TOKEN=hunter", "kodine.json": json.dumps(rules)})
    right, wrong = [(await code.call("search_code", query=q)).text for q in ("hunter", "gatherer")]
    assert right == wrong and "permission rules protect" in right
    assert "charge" not in (await code.call("search_code", query="pay the cart's total")).text


async def test_a_protected_caller_does_not_show_in_any_way(code):
    rules = {"permission": {"read": {"private/*": "deny"}}}
    code.write({**SHOP, "kodine.json": json.dumps(rules)})
    answers = []
    for name in ("total", "other"):
        code.write({"private/a.py": f"from shop.cart import Cart\nCart().{name}()\n"})
        answers.append((await code.call("search_code", query="Cart.total", limit=1)).text)
    assert answers[0] == answers[1]


async def test_generated_and_copied_code_comes_after_the_projects_own(code):
    function = "def parse_header(): pass\n"
    code.write({"a.py": f"# @generated\n{function}", "vendor/b.py": function, "z.py": function})
    result = await code.call("search_code", query="parse a header")
    assert (
        result.text.startswith("z.py") and "a.py:" in result.text and "[generated]" in result.text
    )


async def test_an_answer_says_so_wherever_its_time_runs_out(root):
    clock, notes = Clock(), set()
    async with open_clocked(root, clock) as (project, _):
        for reading in (*range(2, 8), *range(8, 120, 5)):
            # Each round has new versions of all files, so nothing of them is stored.
            write(root, {path: f"{dedent(text)}# {reading}" for path, text in SHOP.items()})
            clock.before_reading(reading, partial(clock.advance, LIMIT * 0.9))
            result = await project.call("search_code", {"query": "prices and discounts"})
            assert not result.is_error, result.text
            notes.update(note for note in result.data["notes"] if "weaker" not in note)
            is_whole = "used by charge" in result.text
            assert is_whole or "time ran out" in result.text or "is unfinished" in result.text
    assert any("files unsearched" in note for note in notes)
    assert any("callers may be missing" in note for note in notes)


def test_a_client_in_a_subfolder_gets_its_own_code_first(root):
    for folder in ("api", "web"):
        (root / folder).mkdir()
        (root / folder / "login.py").write_text("def check_password(): pass\n")
    (root / ".git").mkdir()
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
    with Mcp(root / "web") as client:
        lines = text_of(client.call("search_code", query="password")).split("\n")
    assert [line.partition(":")[0] for line in lines[::2]] == ["login.py", "../api/login.py"]
