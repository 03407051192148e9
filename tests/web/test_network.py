"""Models, MCP servers and the web tools behind real proxies and a company's own certificates."""

import base64
import os
import re
import socket
import ssl
from contextlib import ExitStack
from pathlib import Path

import pytest

import kodine
from kodine.config.mcp_settings import McpSettings
from kodine.config.options import ConfigOptions
from kodine.config.schema import Settings
from kodine.errors import KodineError, ModelError, NetworkError, ToolError
from kodine.host import open_host
from kodine.network.certificates import explain_certificate, tls_context
from kodine.network.clients import async_client
from kodine.network.git import with_proxy
from kodine.network.proxies import proxy_for
from kodine.providers.messages import ModelRequest, UserMessage
from kodine.providers.models import Models
from kodine.upstream.login import sign_in
from kodine.upstream.oauth import Credentials
from kodine_cli.commands.doctor import _state_of
from support import wire_server
from support.command import configure, git, write
from support.oauth_server import Protected
from support.proxies import HOST, Authority, HttpProxy, SocksProxy, TlsFront
from support.scripted_model import ScriptedModel, in_turn
from support.systems import needs_git_shell, needs_posix

pytestmark = pytest.mark.anyio

LOGIN, ENCODED_LOGIN = "me:p@ss/word", "me:p%40ss%2Fword"
APIS = {
    "chat": ScriptedModel,
    "anthropic": wire_server.AnthropicServer,
    "google": wire_server.GeminiServer,
}


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture(autouse=True)
def env(monkeypatch):
    """Sets variables, in an environment with no proxy and no certificates."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("SSL_CERT_", "GIT_SSL_")):
            monkeypatch.delenv(name)

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def authority(tmp_path, env):
    authority = Authority(tmp_path)
    env(SSL_CERT_FILE=authority.file)
    return authority


@pytest.fixture
def remote(start, authority):
    """Gives the HTTPS address, under a made-up name, of a server on loopback."""
    return lambda url: start(TlsFront(url, authority.server_context())).url


@pytest.fixture(params=[HttpProxy, SocksProxy])
def proxy(request, start, env):
    proxy = start(request.param(LOGIN))
    env(ALL_PROXY=proxy.url(ENCODED_LOGIN))
    return proxy


@pytest.fixture
def model_url(start):
    return lambda api="chat": start(APIS[api](in_turn("Hi"))).base_url


async def ask(url, api="chat"):
    """The model's reply or the error, after any notices."""
    settings = Settings.model_validate(
        {"provider": {"p": {"api": api, "options": {"baseURL": url}}}}
    )
    lines, models = [], Models()

    async def emit(event):
        lines.append(event.text)

    try:
        await models.reply(settings, ModelRequest("p/m", "", [UserMessage("Hello")]), emit)
    except ModelError as error:
        lines.append(str(error))
    finally:
        await models.aclose()
    return "\n".join(lines)


async def call(root, tool, **arguments):
    async with kodine.open_project(root, agent="build") as project:
        try:
            return (await project.call(tool, arguments)).text
        except ToolError as error:
            return str(error)


def mcp_server(start):
    """An MCP server and the entry that gets into it, less the URL."""
    server = start(Protected())
    server.access["token"] = {"scope": "read"}
    return server, {"headers": {"Authorization": "Bearer token"}}


@pytest.mark.parametrize("api", APIS)
async def test_a_model_is_reached_through_a_proxy(proxy, remote, model_url, api):
    assert await ask(remote(model_url(api)), api) == "Hi"
    assert proxy.hosts == [HOST]


async def test_tools_and_mcp_servers_use_the_same_proxy_and_trust(root, start, site, remote, proxy):
    server, entry = mcp_server(start)
    site.serve("/search", '{"results": [{"url": "https://a.invalid", "title": "A hit"}]}')
    page = remote(site.serve("/page", "A page"))
    far = {"url": remote(server.url), **entry}
    configure({"mcp": {"far": far}, "web_search": {"url": remote(site.url)}})
    assert await call(root, "far_whoami") == "scope read"
    configure({"web_search": {"url": remote(site.url)}})
    assert await call(root, "fetch_page", url=page) == "A page"
    assert "A hit" in await call(root, "web_search", query="a")
    assert set(proxy.hosts) == {HOST}


async def test_a_sign_in_goes_through_the_proxy(start, remote, proxy, env, tmp_path):
    server = start(Protected())
    server.origin = remote(server.origin)
    server.url = f"{server.origin}/mcp"
    credentials = Credentials("far", McpSettings.model_validate({"url": server.url}), list)

    async def paste(page):
        return server.approve(page.url)

    await sign_in(credentials, paste, (), None)
    assert server.grants == ["authorization_code"]
    env(SSL_CERT_FILE=Authority(tmp_path, "Another CA").file)
    with pytest.raises(KodineError, match=r"not trusted.*SSL_CERT_FILE\.$"):
        await sign_in(credentials, paste, (), None)


@needs_git_shell
async def test_a_clone_uses_the_same_proxy_and_trust(root, tmp_path, site, remote, proxy, env):
    """git needs a smart server for a shallow clone, so its request is all that is checked."""
    await call(root, "clone_repo", url=remote(f"{site.url}/far.git"))
    configure({"permission": {"clone_repo": {"http://127.0.0.1:*": "allow"}}})
    hosts = list(proxy.hosts)
    await call(root, "clone_repo", url=f"{site.url}/near.git")
    assert [path.split("/")[1] for path, _ in site.requests] == ["far.git", "near.git"]
    assert hosts == proxy.hosts and set(hosts) == {HOST}

    # The user's own setting for git wins.
    write(Path.home(), {".gitconfig": ""})
    git(root, "config", "--global", "http.sslCAInfo", str(Authority(tmp_path, "Another CA").file))
    assert "git must be set to trust" in await call(root, "clone_repo", url=remote(site.url))


async def test_a_proxy_may_itself_be_reached_over_tls(start, authority, remote, model_url, env):
    front = TlsFront(start(HttpProxy()).url(), authority.server_context("localhost"), "localhost")
    env(https_proxy=start(front).url)
    assert await ask(remote(model_url())) == "Hi"


async def test_loopback_skips_the_proxy_also_after_a_redirect(root, start, site, model_url, env):
    proxy = start(HttpProxy())
    env(HTTP_PROXY=proxy.url(), ALL_PROXY="socks4://127.0.0.1:1")
    server, entry = mcp_server(start)
    configure({"mcp": {"near": {"url": server.url, **entry}}})
    assert await call(root, "near_whoami") == "scope read"
    assert (await ask(model_url()), proxy.hosts) == ("Hi", [])
    away = site.serve("/away", status=302, Location=site.serve("/home", "Home"))
    async with async_client(follow_redirects=True) as http:
        assert (await http.get(away.replace("127.0.0.1", HOST))).text == "Home"
    assert proxy.hosts == [HOST]


async def test_a_proxied_page_cannot_redirect_past_the_guard(root, new_site, remote, proxy):
    site = new_site()
    away = site.serve("/away", status=302, Location=site.serve("/private"))
    assert "needs approval" in await call(root, "fetch_page", url=remote(away))
    assert [path for path, _ in site.requests] == ["/away"]


async def test_the_guard_holds_for_a_host_that_skips_the_proxy(root, new_site, env, monkeypatch):
    site, resolve = new_site(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))
    env(HTTP_PROXY=site.url, NO_PROXY=HOST)
    url = site.serve("/").replace("127.0.0.1", HOST)
    assert "leads to the private address" in await call(root, "fetch_page", url=url)
    assert site.requests == []


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_wrong_login_is_named_and_not_shown(root, proxy, env, scheme):
    env(ALL_PROXY=proxy.url("me:wrong-secret"))
    url = f"{scheme}://{HOST}:{proxy.port}"
    configure({"mcp": {"far": {"url": url}}})
    answers = [
        await ask(url),
        await call(root, "far_whoami"),
        await call(root, "fetch_page", url=url),
    ]
    for text in answers:
        assert f"the proxy 127.0.0.1:{proxy.port} from ALL_PROXY refused the login" in text
        assert "secret" not in text and "Retrying" not in text


async def test_a_proxys_error_page_does_not_show_the_login(root, start, env):
    env(http_proxy=start(HttpProxy(LOGIN)).url(ENCODED_LOGIN))
    for text in (
        await ask("http://other.invalid"),
        await call(root, "fetch_page", url="http://other.invalid"),
    ):
        assert "Basic [hidden]" in text
        assert base64.b64encode(LOGIN.encode()).decode() not in text


async def test_a_proxy_that_fails_is_named(root, start, env):
    async def fetch_through(url):
        env(HTTPS_PROXY=url)
        text = await call(root, "fetch_page", url="https://other.invalid")
        assert text.endswith("Check HTTPS_PROXY, or list the host in NO_PROXY.")
        return text

    http, unanswered = start(HttpProxy()), start(socket.socket())
    unanswered.bind(("127.0.0.1", 0))
    assert "answered: 403 Forbidden" in await fetch_through(http.url())
    assert "not speak SOCKS5" in await fetch_through(http.url().replace("http", "socks5"))
    assert "Host unreachable" in await fetch_through(start(SocksProxy()).url())
    assert "no connection" in await fetch_through(f"127.0.0.1:{unanswered.getsockname()[1]}")


@pytest.mark.parametrize("api", APIS)
async def test_bad_variables_get_one_line_and_harm_only_what_they_apply_to(model_url, env, api):
    url = model_url(api)
    env(ALL_PROXY="socks4://me:secret@127.0.0.1:1", SSL_CERT_FILE="missing.pem")
    notice, reply = (await ask(url, api)).splitlines()
    assert notice.startswith("SSL_CERT_FILE names missing.pem") and reply == "Hi"
    (line,) = (await ask(url.replace("http:", "https:"), api)).splitlines()
    assert "SSL_CERT_FILE names missing.pem" in line
    (line,) = (await ask(f"https://{HOST}", api)).splitlines()
    assert "ALL_PROXY is not the address" in line and "secret" not in line


@pytest.mark.parametrize(
    ("issuer", "host", "days", "advice"),
    [
        ("Another CA", "localhost", 1, "add that certificate to the file in SSL_CERT_FILE"),
        (None, "localhost", -1, "clock"),
        (None, HOST, 1, "Use the host name"),
    ],
)
async def test_a_refused_certificate_gets_advice_that_fits(
    start, tmp_path, authority, model_url, issuer, host, days, advice
):
    context = (Authority(tmp_path, issuer) if issuer else authority).server_context(host, days)
    (line,) = (await ask(start(TlsFront(model_url(), context, "localhost")).url)).splitlines()
    assert "the certificate is not trusted" in line and advice in line


def test_with_no_variable_the_advice_names_the_systems_store():
    assert "system's store" in explain_certificate(ssl.SSLCertVerificationError("unknown")).advice


async def test_a_folder_of_certificates_counts_beside_a_file(start, tmp_path, model_url, env):
    authority = Authority(tmp_path)
    # OpenSSL finds a certificate by the hash of its subject, here of "CN=Company CA".
    write(tmp_path, {"certs/2b72e73f.0": authority.file.read_bytes()})
    env(SSL_CERT_FILE=Authority(tmp_path, "Another CA").file, SSL_CERT_DIR=tmp_path / "certs")
    front = start(TlsFront(model_url(), authority.server_context("localhost"), "localhost"))
    assert await ask(front.url) == "Hi"


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("SSL_CERT_FILE", __file__, "holds no PEM certificate"),
        ("SSL_CERT_FILE", "/", "(cannot be read|holds no PEM certificate)"),
        ("SSL_CERT_DIR", "missing", "is not a folder"),
    ],
    ids=["not PEM", "a folder", "no folder"],
)
def test_unusable_certificates_are_named(env, name, value, problem):
    env(**{name: value})
    with pytest.raises(NetworkError, match=f"{name} names {re.escape(value)}, which {problem}"):
        tls_context()


@needs_posix("variables that differ only in case")
def test_the_most_specific_variable_wins_and_then_the_lower_case(env):
    env(ALL_PROXY="socks://all:1/", HTTPS_PROXY="upper:1", https_proxy=" lower:1 ", FTP_PROXY="?")
    chosen = [proxy_for(f"{scheme}://{HOST}") for scheme in ("https", "http")]
    assert [(proxy.variable, proxy.url) for proxy in chosen] == [
        ("https_proxy", "http://lower:1"),
        ("ALL_PROXY", "socks5h://all:1"),
    ]


def test_which_hosts_skip_the_proxy(env):
    exempt = (
        "Corp.Example, .dot.example *.star.example,port.example:8443,10.0.0.0/8,fd00::1,[x,a:b,"
    )
    env(all_proxy="proxy:1", NO_PROXY=exempt)
    direct = """localhost LOCALHOST. a.localhost 127.9.9.9 127.1 2130706433 0.0.0.0 [::1]
    [::ffff:127.0.0.1] corp.example a.corp.example. dot.example a.star.example port.example:8443
    10.1.2.3 [fd00::1]:80"""
    proxied = "localhost.example 127.0.0.1.example notcorp.example port.example 11.0.0.1 [fd00::2]"
    assert [host for host in direct.split() if proxy_for(f"https://{host}/")] == []
    assert [host for host in proxied.split() if not proxy_for(f"https://{host}/")] == []
    env(no_proxy="a, *")
    assert proxy_for(f"https://{HOST}") is None


@pytest.mark.parametrize(
    "value", ["ftp://a:1", "http://", "a:port", "http://[::1", "me:12/secret@a:1", "a b", "a\tb:1"]
)
def test_a_malformed_proxy_is_named_and_not_quoted(env, value):
    env(https_proxy=value)
    with pytest.raises(NetworkError, match=r"(?i)^https_proxy is not the address") as caught:
        proxy_for(f"https://{HOST}")
    assert "secret" not in str(caught.value)


async def test_a_listing_says_what_kept_it_from_a_server(env):
    env(HTTPS_PROXY="ftp://127.0.0.1:1")
    provider = {"p": {"options": {"baseURL": f"https://{HOST}"}}}
    models = Models()
    await models.usable(Settings.model_validate({"provider": provider}), ask_servers=True)
    await models.aclose()
    assert str(models.listing_errors()["p"]).startswith("HTTPS_PROXY is not the address")


async def test_doctor_judges_a_server_by_the_way_that_requests_take(
    root, tmp_path, site, remote, proxy, env
):
    configure({"provider": {"p": {"options": {"baseURL": remote(site.url)}}}})

    async def state():
        async with open_host(ConfigOptions(root)) as host:
            return await _state_of("p/m", host, await host.config.current())

    kind, text = await state()
    assert kind == "note" and "listed no models through the proxy" in text
    env(SSL_CERT_FILE=Authority(tmp_path, "Another CA").file)
    kind, text = await state()
    assert kind == "problem" and text.startswith("the certificate is not trusted")


@pytest.mark.parametrize("scheme", ["socks4", "socks4a"])
def test_git_gets_a_socks4_proxy(env, scheme):
    env(ALL_PROXY=f"{scheme}://127.0.0.1:1")
    assert with_proxy({}, f"https://{HOST}/a.git") == {"all_proxy": f"{scheme}://127.0.0.1:1"}


def test_one_module_builds_every_client():
    core = Path(kodine.__file__).parent
    builds = re.compile(rb"httpx2\.(Async)?(Client|HTTPTransport)\(")
    builders = [path for path in core.rglob("*.py") if builds.search(path.read_bytes())]
    assert builders == [core / "network/clients.py"]
