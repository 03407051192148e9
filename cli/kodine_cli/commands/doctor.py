"""kodine doctor"""

import platform
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import click

from kodine.agent.isolation.leftovers import leftover_work
from kodine.config.model import Config
from kodine.config.options import ConfigOptions
from kodine.errors import ConfigError, KodineError, NoModelError
from kodine.host import Host, open_host
from kodine.index.lsp.launches import launches
from kodine.network.proxies import proxy_for
from kodine.providers.endpoints import locate, provider_settings, split_model
from kodine.providers.extras import check_installed
from kodine.providers.windows import window_guess_note
from kodine.tools.files.matching import check_syntax_search
from kodine.workspace import listing, sandbox
from kodine.workspace.login_path import search_path
from kodine.workspace.storage import cache_home, data_home, make_private_folder
from kodine.workspace.system import pathnames
from kodine.workspace.system.desktop import system_name
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.shells import find_shell
from kodine_cli.chat.keybinds import Keybinds
from kodine_cli.findings import Finding, State, other_programs_files
from kodine_cli.options import json_option, project_options
from kodine_cli.output import say, say_json
from kodine_cli.running import run_async

_CONNECT_SECONDS = 3
_NOT_TRIED = "has credentials, which were not tried"
_NOT_SIGNED_IN = "signs in at its first request, which was not tried"


@click.command()
@json_option
@project_options
def doctor(options: ConfigOptions, as_json: bool) -> None:
    """Check the set-up, and say how to mend what is wrong.

    Example: kodine doctor --root ~/work/shop
    """

    async def body() -> int:
        try:
            async with open_host(options) as host:
                findings = [finding async for finding in _examine(host)]
            code = int(any(finding.state == "problem" for finding in findings))
        except ConfigError as error:
            findings, code = [Finding("configuration", "problem", str(error)), *_machine()], 2
        if as_json:
            say_json([asdict(finding) for finding in findings])
        else:
            say("\n".join(f"{f.state:8}{f.check:15}{f.text}" for f in findings))
        return code

    run_async(body)


async def _examine(host: Host) -> AsyncIterator[Finding]:
    config = await host.config.current()
    yield _project(host.options)
    imports = other_programs_files(config, host.options)
    for finding in (*_configuration(config), *imports, *_machine(), *_programs(config, host.root)):
        yield finding
    async for finding in _models(host, config):
        yield finding
    states = await host.upstreams.states(config)
    for name, problem in states.items():
        if problem == "it is Kodine itself":
            yield Finding("upstream", "note", f"{name}: {problem}, so it is left out.")
            continue
        text = f"{problem}.{_advice_on_server(name, problem, config)}" if problem else "answers"
        yield Finding("upstream", "problem" if problem else "ok", f"{name}: {text}")
    if not states:
        yield Finding("upstream", "ok", "No other MCP server is configured.")
    for text in await leftover_work(host.workspace, host.runtime.store):
        yield Finding("sub-agents", "note", text)
    yield await _index(host)
    yield await _sandbox(config)


def _project(options: ConfigOptions) -> Finding:
    if options.folders_above_root:
        advice = (
            "Leave out --root" if options.is_root_fixed else "Start in a folder that git tracks"
        )
        return Finding(
            "project",
            "note",
            f"{options.root} is only a part of the git work tree at {options.work_tree}. That "
            "tree's rules can tighten yours, but its code is not searched and its other "
            f"configuration is not loaded. {advice} to use all of it.",
        )
    if options.folder != options.root:
        return Finding("project", "ok", f"{options.root}, working in {options.folder}")
    return Finding("project", "ok", str(options.root))


def _configuration(config: Config) -> Iterator[Finding]:
    notice = config.trust_request and config.trust_request.notice
    warnings = [warning for warning in config.warnings if warning != notice]
    warnings += config.counted_warnings
    warnings += Keybinds.of(config.settings.keybinds).warnings
    if config.default_agent not in config.agents:
        advice = 'No conversation can start. Mend that agent, or set "default_agent".'
        yield Finding("agents", "problem", f'"{config.default_agent}" is off. {advice}')
    yield from (Finding("configuration", "note", warning) for warning in warnings)
    if not warnings:
        yield Finding("configuration", "ok", f"Loaded, with {len(config.agents)} agents.")
    yield Finding("trust", "note" if notice else "ok", notice or "Nothing waits for trust.")


def _advice_on_server(name: str, problem: str, config: Config) -> str:
    if "kodine mcp-login" in problem:
        return ""
    for server in config.listed_servers:
        if server.name == name and server.why_off is None:
            return f" Correct it in {server.path}, or set mcp.{name} to false."
    return f" Correct mcp.{name}, or set it to false."


def _machine() -> Iterator[Finding]:
    yield Finding("system", "ok", f"{system_name()}, with Python {platform.python_version()}")
    for folder, variable in ((data_home(), "XDG_DATA_HOME"), (cache_home(), "XDG_CACHE_HOME")):
        try:
            tempfile.TemporaryFile(dir=make_private_folder(folder)).close()
            yield Finding("storage", "ok", str(folder))
        except OSError as error:
            advice = f"Make it writable, or set {variable}."
            yield Finding("storage", "problem", f"{folder}: {error.strerror}. {advice}")
    try:
        yield Finding("search", "ok", listing.program())
    except KodineError as error:
        yield Finding("search", "problem", str(error))
    try:
        check_syntax_search()
    except KodineError as error:
        yield Finding("search", "note", str(error))
    if find_program("git") is None:
        yield Finding("git", "note", "Install git to review and undo what commands change.")


def _programs(config: Config, root: Path) -> Iterator[Finding]:
    """Those that the configuration names. None is started."""
    shell = config.settings.shell
    yield _shell(shell.program)
    if shell.env_file and not (root / pathnames.expanduser(shell.env_file)).is_file():
        yield Finding("shell", "problem", f"{shell.env_file} is missing. Correct shell.env_file.")
    for launch in launches(config.settings.lsp):
        try:
            yield Finding("lsp", "ok", f"{launch.name}: {launch.program(root)}")
        except KodineError as error:
            yield Finding("lsp", "problem", f"{launch.name}: {error}.")


def _shell(configured: str | None) -> Finding:
    shell = find_shell(configured, search_path())
    if find_program(shell.path, search_path()) is None:
        advice = "Correct shell.program." if configured else "Set shell.program."
        return Finding("shell", "problem", f"{configured or shell.path} was not found. {advice}")
    text = f"Commands run in {shell.title}, {shell.path}."
    if shell.dialect != "bash":
        text += (
            " Kodine can analyse few of its lines, and asks about the others. It analyses those "
            "of Git Bash, which comes with Git for Windows."
        )
    return Finding("shell", "ok", text)


async def _models(host: Host, config: Config) -> AsyncIterator[Finding]:
    settings = config.settings
    named = [settings.small_model, *settings.fallback_models, settings.explore.model]
    named += [agent.model for agent in config.agents.values()]
    try:
        named.insert(0, await host.runtime.models.default_model(settings))
    except NoModelError:
        advice = "Tools work without one. For agents, run `kodine models --setup`."
        yield Finding("models", "note", f"No model is set. {advice}")
    for model in dict.fromkeys(filter(None, named)):
        state, text = await _state_of(model, host, config)
        yield Finding("models", state, f"{model}: {text}")
        is_reached = state != "problem" and text != _NOT_TRIED
        if is_reached and await host.runtime.models.is_window_guessed(settings, model):
            yield Finding("models", "note", window_guess_note(model))


async def _state_of(model: str, host: Host, config: Config) -> tuple[State, str]:
    """Spends no tokens, and tries only a server that the user runs or has named."""
    provider = split_model(model)[0]
    try:
        endpoint, name = locate(config.settings, model)
        check_installed(endpoint)
    except NoModelError as error:
        return "problem", str(error)
    if endpoint.cloud:
        return "ok", _NOT_SIGNED_IN if endpoint.cloud.needs_sign_in else _NOT_TRIED
    if not (endpoint.is_local or provider_settings(config.settings, provider).options.base_url):
        return "ok", _NOT_TRIED
    if served := await host.runtime.models.served(config.settings, provider):
        # llama.cpp serves its one model under any name.
        if {name, f"{name}:latest"} & set(served) or (len(served) == 1 and provider != "ollama"):
            return "ok", "is served"
        advice = f"Run `ollama pull {name}`" if provider == "ollama" else "Check its name"
        return "note", f"{endpoint.address} does not list it. {advice}, or see `kodine models`."
    if fault := host.runtime.models.listing_errors().get(endpoint.provider):
        return "problem", str(fault)
    if proxy := proxy_for(endpoint.url):
        # A direct connection would say nothing about the way that requests take.
        return "note", f"{endpoint.address} listed no models through {proxy}."
    url = urlsplit(endpoint.url)
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        with anyio.fail_after(_CONNECT_SECONDS):
            await (await anyio.connect_tcp(url.hostname or "", port)).aclose()
    except OSError:
        advice = f"Start that server, or correct provider.{provider}.options.baseURL."
        return "problem", f"nothing answers at {endpoint.address}. {advice}"
    return "ok", f"{endpoint.address} answers, but lists no models"


async def _index(host: Host) -> Finding:
    async def nothing(view: object) -> None:
        pass

    try:
        await host.index.ask(nothing)
    except KodineError as error:
        return Finding("index", "problem", str(error))
    return Finding("index", "ok", "Opens. `kodine index` builds all of it ahead of use.")


async def _sandbox(config: Config) -> Finding:
    why = await sandbox.why_unusable()
    if config.settings.sandbox.enabled:
        return Finding("sandbox", "problem" if why else "ok", why or "On.")
    advice = f"It could not be turned on: {why}" if why else 'Set "sandbox": true to confine them.'
    return Finding("sandbox", "ok", f"Off, so commands run with your own rights. {advice}")
