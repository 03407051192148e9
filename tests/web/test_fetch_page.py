import codecs
import gzip
import itertools
import socket
import threading

import pytest

from support.command import configure
from support.mcp_client import Mcp, accept, text_of

pytestmark = pytest.mark.anyio


async def fetch(project, url, **arguments):
    return await project.call("fetch_page", {"url": url, **arguments})


PAGE = """<!doctype html><title>Guide</title><style>p{}</style><nav>Menu</nav>
<main><h1>Paging<a class=headerlink href=#p>¶</a></h1><script>track()</script>
<p>Call <code>get_page()</code> on a_b, see <a href="../api?x=1">the API</a>.
<p><img src="data:image/png;base64,AAAA"><ul><li>one<li>two</ul>
<div class="highlight-python"><div><pre>if a &lt; b:
    <span>go</span>("```")</pre></div></div>
<table><tr><th>Name<th>Type<tr><td>size<td><code>int | None</code></table>
<table><tr><td class=linenos><pre>1</pre><td><pre><div>x = 1</div><div>  y<br></div>z</pre></table>
</main><footer>Legal</footer>"""
MARKDOWN = """# Paging

Call `get_page()` on a_b, see [the API](SITE/api?x=1).

- one
- two

````python
if a < b:
    go("```")
````

| Name | Type |
| --- | --- |
| size | `int \\| None` |

```
x = 1
  y
z
```"""


async def test_a_page_keeps_its_code_tables_and_links(site, project):
    result = await fetch(project, site.serve("/docs/guide", PAGE))
    assert result.text == MARKDOWN.replace("SITE", site.url)


UNFORMATTED = "[This page is too large or deep to format, so it is plain text.]"
BODIES = {
    "meta charset": (
        "<meta charset=windows-1251><p>Привет".encode("cp1251"),
        "text/html",
        "Привет",
    ),
    "too many tags": (
        f"<p>early<script>{'<b>' * 100_000}</script>late",
        "text/html",
        "[This page has over 100,000 tags, so only its start is shown.]\nearly",
    ),
    "header charset": ("é".encode("latin-1"), "text/plain; charset=ISO-8859-1", "é"),
    "unknown charset": ("<p>é", "text/html; charset=nonsense", "é"),
    "byte order mark": (codecs.BOM_UTF16_LE + "<p>ж".encode("utf-16-le"), "text/html", "ж"),
    "one bad byte": ("<p>é".encode() + b"\xff", "text/html; charset=utf-8", "é\ufffd"),
    "cut mid-character": ("éé".encode()[:-1], "text/plain", "é\ufffd"),
    "json": ('{"a": "<b>"}', "application/json", '{"a": "<b>"}'),
    "no type": ("<html><b>x</b>", "", "**x**"),
    "empty main part": ("<nav>Only this</nav><main></main>", "text/html", "Only this"),
    "deep nesting": ("<div>" * 3000 + "deep", "text/html", f"{UNFORMATTED}\ndeep"),
    "head never closed": ("<head><title>T</title><main>body</main>", "text/html", "# T\n\nbody"),
    "no text": ("<script>x</script>", "text/html", "The page has no text. It may need JavaScript."),
}


@pytest.mark.parametrize(("body", "content_type", "text"), BODIES.values(), ids=BODIES)
async def test_the_right_text(site, project, body, content_type, text):
    assert (await fetch(project, site.serve("/", body, content_type))).text == text


async def test_parts_add_up_to_the_copy_that_was_fetched(site, project):
    whole = "".join(f"line {number}\n" for number in range(9000))
    url, text, offset = site.serve("/", whole, "text/plain"), "", 0
    while offset is not None:
        result = await fetch(project, url, offset=offset)
        site.serve("/", "changed", "text/plain")
        text, offset = text + result.data["text"], result.data["next_offset"]
        assert offset is None or result.text.endswith(f"more from offset={offset}]")
    assert text == whole
    assert "past it" in (await fetch(project, url, offset=len(whole))).text
    assert (await fetch(project, url)).text == "changed"


async def test_an_endless_or_inflating_body_stops_at_the_size_cap(site, project):
    endless = site.serve("/endless", itertools.repeat(b"text\n" * 10_000), "text/plain")
    bomb = site.serve(
        "/bomb", gzip.compress(b"a" * (30 << 20)), "text/plain", Content_Encoding="gzip"
    )
    for url in (endless, bomb):
        result = await fetch(project, url)
        assert result.data["total"] == 5 << 20
        assert result.text.endswith("[Only the first 5 MB were read.]")


async def test_a_stalled_body_stops_at_the_time_cap(site, project):
    over = threading.Event()

    def stall(start):
        yield start
        over.wait()

    await fetch(project, site.serve("/", "loads the libraries"))
    partial = await fetch(project, site.serve("/a", stall(b"start"), "text/plain"), timeout=2)
    silent = await fetch(project, site.serve("/b", stall(b"")), timeout=0.1)
    over.set()
    assert partial.text.startswith("start\n[Time ran out")
    assert "did not answer in time" in silent.text


async def test_failures_name_their_cause(site, project):
    failures = {
        site.serve(
            "/gone", "<p>Moved away", status=410
        ): "410 Gone. Check the address.\nMoved away",
        site.serve("/pic", b"\x89PNG\0\0", "image/png"): "is binary (image/png), 6 bytes",
        site.serve("/br", "x", Content_Encoding="br"): "'br' data unasked",
        site.serve("/bad", "not gzip", Content_Encoding="gzip"): "failed",
        site.serve("/short", "x", Content_Length="9"): "failed",
        site.serve("/loop", status=302, Location="/loop"): "Gave up after 10 redirects",
        site.serve("/file", status=302, Location="file:///a"): "cannot be fetched",
    }
    for url, message in failures.items():
        result = await fetch(project, url)
        assert result.is_error
        assert message in result.text


async def test_a_refused_connection_is_an_error(project):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        configure({"permission": {"webfetch": {f"{url}/*": "allow"}}})
        assert "Check the address" in (await fetch(project, url)).text


async def test_each_redirect_is_judged(site, new_site, project):
    other = new_site()
    rules = {f"{site.url}/*": "allow", f"{site.url}/admin*": "deny"}
    configure({"permission": {"fetch_page": rules}})
    site.serve("/docs/b", "here")
    followed = await fetch(project, site.serve("/docs/a", status=301, Location="b#part"))
    assert followed.text == f"[Redirected to {site.url}/docs/b]\nhere"

    denied = await fetch(project, site.serve("/c", status=307, Location="/x/../admin"))
    assert "Denied" in denied.text
    asks = await fetch(project, site.serve("/d", status=302, Location=other.serve("/e", "x")))
    assert asks.is_error
    assert f"redirects to {other.url}/e\nThat needs approval" in asks.text
    assert [path for path, _ in site.requests] == ["/docs/a", "/docs/b", "/c", "/d"]
    assert other.requests == []


def test_a_private_address_is_fetched_only_once_approved(new_site, root):
    site = new_site()
    url = site.serve("/", "<p>hello")
    with Mcp(root) as client:
        assert "guard on private addresses" in text_of(client.call("fetch_page", url=url))
    assert site.requests == []
    with Mcp(root, "--structured", on_form=accept()) as client:
        assert client.call("fetch_page", url=url)["structuredContent"]["text"] == "hello"
    assert url in client.forms[0]["message"]
