import json
from urllib.parse import parse_qs, urlsplit

import pytest

from support.command import configure

pytestmark = pytest.mark.anyio

QUERY = "a&b=c #é\r\nX: y"
BRAVE = "/res/v1/web/search"


async def search(project, query=QUERY, **arguments):
    return await project.call("web_search", {"query": query, **arguments})


@pytest.mark.parametrize("settings", [{}, {"provider": "brave"}, {"api_key": ""}])
async def test_it_is_not_listed_without_a_service(project, settings):
    configure({"web_search": settings})
    assert "web_search" not in await project.tools()


@pytest.mark.parametrize("path", ["/sx", "/sx/", "/sx/search"])
async def test_searxng(site, project, path):
    hits = [
        {"title": f"Vec<{n}>", "url": f"https://a.example/{n}", "content": "x\n y"} for n in "TUV"
    ]
    site.serve("/sx/search", json.dumps({"results": hits}), "application/json")
    configure({"web_search": {"url": site.url + path}})
    result = await search(project, limit=2)
    assert (
        result.text == "1. Vec<T>\nhttps://a.example/T\nx y\n\n2. Vec<U>\nhttps://a.example/U\nx y"
    )
    assert parse_qs(urlsplit(site.requests[0][0]).query) == {"q": [QUERY], "format": ["json"]}


async def test_brave(site, project):
    hit = {"title": "A &amp; B", "url": "https://a.example/", "description": "<strong>a</strong>b"}
    site.serve(BRAVE, json.dumps({"web": {"results": [hit]}}), "application/json")
    configure({"web_search": {"url": site.url, "api_key": "key-1\n"}})
    found = (await search(project)).data["results"]
    assert found == [{"title": "A & B", "url": "https://a.example/", "snippet": "ab"}]
    assert site.requests[0][1]["X-Subscription-Token"] == "key-1"
    site.serve(BRAVE, '{"type": "search"}', "application/json")
    assert (await search(project)).text.startswith("No results.")


async def test_the_key_does_not_follow_a_redirect(site, new_site, project):
    other = new_site()
    site.serve(BRAVE, status=302, Location=other.serve("/"))
    configure({"web_search": {"url": site.url, "api_key": "key-1"}})
    assert "answered 302" in (await search(project)).text
    assert other.requests == []


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (403, "", "add `json` to `search.formats`"),
        (429, "", "Wait"),
        (200, "<html>", "not searxng results"),
        (200, '{"results": [1]}', "not searxng results"),
        (200, '{"results": [], "unresponsive_engines": [["a", "timeout"]]}', "engines failed"),
    ],
)
async def test_a_failure_is_not_an_empty_result(site, project, status, body, message):
    site.serve("/search", body, status=status)
    configure({"web_search": {"url": site.url}})
    result = await search(project)
    assert result.is_error
    assert message in result.text


async def test_a_bad_or_denied_query_is_not_sent(site, project):
    configure({"web_search": {"url": site.url}, "permission": {"websearch": {"secret*": "deny"}}})
    for query in (" ", "x" * 401, "\ud800", "secret plan"):
        assert (await search(project, query)).is_error
    assert site.requests == []
