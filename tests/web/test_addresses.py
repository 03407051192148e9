"""Addresses are judged as strings here. No name is resolved, and no outside host is contacted."""

import math

import pytest

from kodine.errors import ToolError
from kodine.permissions.policy import DEFAULT_RULES, Policy, RuleSet
from kodine.permissions.rules import Rule
from kodine.tools.web.addresses import check_peer, parse_url, url_need
from kodine.tools.web.download import download, public_proxy_for


def rules(patterns):
    own = (Rule("webfetch", pattern, action, "test") for pattern, action in patterns.items())
    return RuleSet((*DEFAULT_RULES, *own))


def action_on(url, patterns):
    return Policy((rules(patterns),)).decide([url_need(parse_url(url))]).action


@pytest.mark.parametrize(
    "url",
    [
        "https://docs.example/admin",
        " HTTPS://DOCS.Example:443/admin#top ",
        "https://docs.example./admin",
        "https://docs.example/x/../admin",
        "https://docs.example/%61dmin",
        "https://docs.example//x/%2e%2e/admin",
        "docs.example/admin",
    ],
)
def test_no_spelling_dodges_a_rule(url):
    assert action_on(url, {"https://docs.example/admin": "deny"}) == "deny"


@pytest.mark.parametrize("pattern", ["https://docs.example", "https://docs.example/*"])
def test_a_bare_host_matches_with_or_without_its_slash(pattern):
    assert action_on("https://docs.example", {pattern: "deny"}) == "deny"


@pytest.mark.parametrize(
    "host",
    ["localhost:80", "10.0.0.1", "[::1]", "[::ffff:10.0.0.1]", "2130706433", "0x7f.1", "wiki"],
)
def test_private_hosts_ask_under_a_blanket_allow(host):
    assert action_on(f"http://{host}/", {"http://*": "allow"}) == "ask"


@pytest.mark.parametrize(
    "url",
    [
        *("", "file:///a", "ftp://a.example/", "javascript:x", "http://", "http://a b/"),
        *("http://good.example@evil.example/", "http://good.example\\@evil.example/"),
        *("http://a.example:99999/", "http://[::1", "http://a.example/\r\nX: y", "http://*/"),
        *("http://%31%30.0.0.1/", "http://xn--a.example/", "http://a.example/\ud800"),
        pytest.param("http://a.example/" + "x" * 8000, id="too long"),
    ],
    ids=ascii,
)
def test_what_is_not_a_plain_web_address_is_refused(url):
    with pytest.raises(ToolError):
        parse_url(url)


WIKI = "https://wiki.corp.example/page"
NAMED = {"https://wiki.corp.example/*": "allow"}


@pytest.mark.parametrize("address", ["10.1.2.3", "127.0.0.1", "fe80::1%eth0", "::ffff:10.0.0.1"])
def test_a_public_name_may_lead_to_a_private_address_only_if_a_rule_names_it(address):
    url = parse_url(WIKI)
    check_peer(url, address, Policy((rules(NAMED),)))
    # The last case is an untrusted project's rule, judged beside the user's own.
    for rule_sets in ([{}], [{"https://*": "allow"}], [NAMED, {}]):
        with pytest.raises(ToolError, match=r'private address.*"webfetch" rule'):
            check_peer(url, address, Policy(tuple(map(rules, rule_sets))))


def test_a_public_address_or_an_approved_private_name_passes():
    policy = Policy((rules({}),))
    assert check_peer(parse_url(WIKI), "93.184.216.34", policy) is None
    assert check_peer(parse_url("http://wiki/"), "10.1.2.3", policy) is None


def test_the_proxy_is_for_public_hosts_only(new_site, monkeypatch):
    proxy = new_site().url
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    monkeypatch.setenv("NO_PROXY", "corp.example")
    urls = ("https://docs.example/", "http://docs.example/", WIKI, "https://10.0.0.1/")
    chosen = [public_proxy_for(parse_url(url)) for url in urls]
    assert [found and found.url for found in chosen] == [proxy, None, None, None]


@pytest.mark.anyio
async def test_the_address_reached_is_judged_before_anything_is_sent(site):
    def refuse(address):
        raise ToolError(f"reached {address}")

    with pytest.raises(ToolError, match=r"reached 127\.0\.0\.1"):
        await download(parse_url(site.serve("/")), {}, math.inf, refuse)
    assert site.requests == []
