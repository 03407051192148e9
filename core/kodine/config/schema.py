"""The shape of `kodine.json`. The published JSON Schema is generated from these models."""

import os
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

from kodine.permissions.rules import Action

DEFAULT_BLACKLIST = (
    "git reset --hard",
    "git clean -f",
    "git push --force",
    "git push -f",
    "rm -rf",
)

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASS(WORD)?)$", re.IGNORECASE)
_PATH = re.compile(r"[-\w./~ ]+")

Permission = Action | dict[str, Action | dict[str, Action]]
ModelId = Annotated[str, Field(pattern=r"^[^/\s]+/\S+$")]
AgentMode = Literal["primary", "subagent", "all"]
ProviderApi = Literal["chat", "responses", "anthropic", "google", "ollama", "openrouter"]


class Section(BaseModel):
    """Unknown keys are kept, so that loading can warn about them."""

    model_config = ConfigDict(
        extra="allow", frozen=True, defer_build=True, use_attribute_docstrings=True
    )


class ProviderOptions(Section):
    base_url: str | None = Field(default=None, alias="baseURL")
    """Where the API is served."""
    api_key: str | None = Field(default=None, alias="apiKey", repr=False)
    """The key, usually written as `{env:NAME}`."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Headers sent with every request."""
    idle_timeout: float = Field(default=300, gt=0, alias="idleTimeout")
    """Seconds that the server may stay silent during a request."""
    require_finish_reason: bool = Field(default=True, alias="requireFinishReason")
    """Treats a stream that ends with no finish reason as cut. Turn off if a server sends none."""


class ModelLimit(Section):
    context: int | None = Field(default=None, gt=0)
    """The context window, in tokens."""
    output: int | None = Field(default=None, gt=0)
    """The longest reply, in tokens."""


class ModelSettings(Section):
    name: str | None = None
    """The name shown in model pickers."""
    limit: ModelLimit = Field(default_factory=ModelLimit)
    """Token limits, where the provider does not report them."""


class ProviderSettings(Section):
    name: str | None = None
    """The name shown in model pickers."""
    api: ProviderApi | None = None
    """The wire format. An unknown provider id speaks `chat` (OpenAI chat completions)."""
    options: ProviderOptions = Field(default_factory=ProviderOptions)
    """Connection settings."""
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    """The provider's models, by id."""


class AgentSettings(Section):
    """Any other key is passed to the provider as a model option."""

    description: str | None = None
    """What the agent is for. Models choose a sub-agent by it."""
    mode: AgentMode | None = None
    """Whether users talk to it, agents delegate to it, or both (the default)."""
    model: ModelId | None = None
    """Its model. Without one it uses the session's, or its caller's."""
    prompt: str | None = None
    """Its system prompt."""
    temperature: float | None = Field(default=None, ge=0, le=2)
    """Sampling temperature."""
    top_p: float | None = Field(default=None, ge=0, le=1)
    """Nucleus sampling threshold."""
    steps: int | None = Field(default=None, ge=1)
    """How many replies may call tools in one turn, before it must answer in text."""
    max_steps: int | None = Field(default=None, ge=1, alias="maxSteps")
    """The older name of `steps`."""
    disable: bool | None = None
    """Turns the agent off."""
    hidden: bool | None = None
    """Keeps it out of menus. Other agents can still call it."""
    color: str | None = None
    """A hex colour, or primary, secondary, accent, success, warning, error or info."""
    permission: Permission | None = None
    """Its own rules, applied after all others."""
    tools: dict[str, bool] | list[str] | None = None
    """Switches by tool name or permission key, or a list of the only tools that it has."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Model options passed to the provider."""


class CommandSettings(Section):
    template: str
    """The prompt. `$ARGUMENTS`, `$1`, `$2` and so on stand for what follows the command."""
    description: str = ""
    """Shown in command menus."""
    agent: str | None = None
    """The agent that runs it."""
    model: ModelId | None = None
    """The model that runs it."""
    subtask: bool | None = None
    """Runs it in a child conversation. That is the default when `agent` is a sub-agent."""


class OAuthSettings(Section):
    client_id: str | None = Field(default=None, alias="clientId")
    """A client that is registered with the server. Without one, Kodine registers itself."""
    client_secret: str | None = Field(default=None, alias="clientSecret", repr=False)
    """That client's secret, usually written as `{env:NAME}`."""
    scope: str | None = None
    """The scopes to ask for, with spaces between them. The default is what the server names."""


class McpSettings(Section):
    type: Literal["local", "remote", "sse"] | None = None
    """`remote` tries streamable HTTP, then SSE. The default follows from `command` or `url`."""
    command: list[str] = Field(default_factory=list)
    """The program of a local server, then its arguments."""
    cwd: str | None = None
    """The folder that it runs in. The default is the one whose configuration names it."""
    environment: dict[str, str] = Field(default_factory=dict, repr=False)
    """Variables that the program gets, on top of Kodine's own."""
    url: str | None = Field(default=None, repr=False)
    """Where a remote server is served."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Headers sent with every request."""
    oauth: OAuthSettings | bool = True
    """How `kodine mcp-login` signs in to a remote server. `false` turns signing in off."""
    enabled: bool = True
    """Whether the server is used."""
    timeout: float = Field(default=120, gt=0)
    """Seconds that it may stay silent. From 1000 up it is milliseconds, as OpenCode writes it."""
    always_load: bool = False
    """Gives agents this server's tools on every request, with no search."""
    _is_imported: bool = PrivateAttr(default=False)
    _filled_in: tuple[str, ...] = PrivateAttr(default=())

    @property
    def is_imported(self) -> bool:
        """Whether it was listed under `mcpServers`, where Kodine's own entry may stand too."""
        return self._is_imported

    def as_imported(self) -> Self:
        marked = self.model_copy()
        marked._is_imported = True
        return marked

    def with_secrets(self, values: Iterable[str]) -> Self:
        """A copy that also counts the values of its variables as secrets, unless they are paths."""
        marked = self.model_copy()
        marked._filled_in = tuple(value for value in values if not _is_plain_path(value))
        return marked

    @property
    def is_local(self) -> bool:
        return self.type == "local" or (self.type is None and self.url is None)

    @property
    def seconds(self) -> float:
        return self.timeout / 1000 if self.timeout >= 1000 else self.timeout

    def flaw(self) -> str | None:
        """Not a validation error, since one file may hold only a part of the entry."""
        if self.is_local:
            return None if self.command else 'it has no "command"'
        is_web = (self.url or "").lower().startswith(("http://", "https://"))
        return None if is_web else 'its "url" must start with http:// or https://'

    def secrets(self) -> list[str]:
        in_url = re.findall(r"(?<==)[^&#]+|(?<=:)[^:/@]+(?=@)", self.url or "")
        tokens = [word for value in self.headers.values() for word in value.split()]
        lines = [
            line
            for name, value in self.environment.items()
            if _SECRET_NAME.search(name) or not _is_plain_path(value)
            for line in value.splitlines()
        ]
        secret = self.oauth.client_secret if isinstance(self.oauth, OAuthSettings) else None
        return [*lines, *tokens, *in_url, *self._filled_in, *filter(None, [secret])]


def _is_plain_path(value: str) -> bool:
    """A random key may begin with a slash too, but not with the name of a folder that exists."""
    if not _PATH.fullmatch(value):
        return False
    if value.startswith("/"):
        return os.path.isdir("/" + value.split("/")[1])
    return value.startswith(("./", "../", "~/")) or bool(re.search(r"/.+\.[a-z]{1,6}$", value))


def _spell_out_claude_rules(value: object) -> object:
    if isinstance(value, bool):
        return "all" if value else "none"
    return value


ClaudeRules = Annotated[
    Literal["all", "patterns", "none"], BeforeValidator(_spell_out_claude_rules)
]


class ImportSettings(Section):
    mcp_json: bool = True
    """Uses the MCP servers in a project's `.mcp.json`, once they are trusted."""
    claude_rules: ClaudeRules = "all"
    """Which of Claude Code's deny and ask rules hold. `patterns` leaves out a bare `Bash`."""


class BlacklistSettings(Section):
    patterns: list[str] = Field(default_factory=lambda: list(DEFAULT_BLACKLIST))
    """Commands that never run unsupervised. An empty list turns the check off."""
    action: Literal["ask", "block"] = "ask"
    """What a match does."""


class ShellSettings(Section):
    program: str | None = None
    """The shell that runs commands. The default is bash, else sh."""
    env_file: str | None = None
    """A dotenv file or a shell script whose variables each command gets."""
    timeout: float = Field(default=30, gt=0, le=3600)
    """Seconds that a command may run, unless the call names a timeout."""
    allow_read_only: bool = False
    """Lets a command line that provably only reads pass a blanket `ask`."""


class TestSettings(Section):
    command: str | None = None
    """Replaces the detected test command. `{target}` stands for the target, as one argument."""
    timeout: float = Field(default=300, ge=10, le=600)
    """Seconds that a test run may take."""


class SandboxSettings(Section):
    enabled: bool = False
    """Confines commands and tests with bubblewrap. `"sandbox": true` is short for this."""
    network: bool = False
    """Lets confined programs use the network."""
    writable: list[str] = Field(default_factory=list)
    """Folders that they may write to, besides the project and a temporary folder."""


class LanguageServerSettings(Section):
    command: list[str] = Field(default_factory=list)
    """The program, then its arguments. A preset has its own."""
    extensions: list[str] = Field(default_factory=list)
    """The endings of the files that it serves, such as `.lua`. A preset has its own."""
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    """Variables that the program gets, on top of the user's."""
    initialization: dict[str, Any] = Field(default_factory=dict)
    """Its initialization options, which also answer its requests for settings."""
    disabled: bool = False
    """Turns it off."""
    timeout: float = Field(default=20, gt=0, le=600)
    """Seconds that it may take over one call, its start included."""


def _spell_out_switches(servers: object) -> object:
    """`true` and `false` stand for an entry. In place of all entries, they name no server."""
    if isinstance(servers, dict):
        return {
            name: {"disabled": not v} if isinstance(v, bool) else v for name, v in servers.items()
        }
    return {} if isinstance(servers, bool) else servers


class WebSearchSettings(Section):
    provider: Literal["searxng", "brave"] | None = None
    """The search service. The default is Brave if there is a key, else SearXNG."""
    url: str | None = None
    """Where the service is served. SearXNG needs this."""
    api_key: str | None = Field(default=None, repr=False)
    """The service's key, usually written as `{env:NAME}`."""


class BacklogSettings(Section):
    enabled: bool = False
    """Offers the `backlog` tool. `"backlog": true` is short for this."""
    folder: str | None = None
    """The Backlog.md folder, if it is not the usual one."""


class ChangeSettings(Section):
    show: bool = True
    """Ends a turn with the list of files that it changed."""
    keep_runs: int = Field(default=20, ge=1, le=1000)
    """How many runs can be reviewed and undone, besides those of clients that are connected."""
    max_megabytes: int = Field(default=100, ge=1, le=100_000)
    """The most earlier content that is kept for undo in one working folder, compressed."""


class ExploreSlot(Section):
    model: ModelId | None = None
    """The model of this slot."""


class ExploreSettings(Section):
    model: ModelId | None = None
    """The model of slots that name none. The default is the caller's."""
    slots: list[ExploreSlot] = Field(
        default_factory=lambda: [ExploreSlot()] * 3, min_length=1, max_length=10
    )
    """One entry for each query that may run at the same time. The default is three."""
    max_tool_calls: int = Field(default=200, ge=1, le=200)
    """The tool calls that one query may make."""
    timeout: float = Field(default=120, gt=0, le=600)
    """Seconds that one query may take."""


class CompactionSettings(Section):
    auto: bool = True
    """Summarises a conversation before it outgrows the context window."""
    reserved: int | None = Field(default=None, ge=0)
    """Tokens kept free for the reply. The default is a fifth of the window, at most 20,000."""
    preserve_recent_tokens: int | None = Field(default=None, ge=0)
    """Tokens of recent messages kept whole. The default is a fifth of the window, up to 15,000."""


class LogSettings(Section):
    debug: bool = False
    """Logs whole tool arguments and results."""


def _spell_out_tool_search(value: object) -> object:
    if isinstance(value, bool):
        return "always" if value else "never"
    return value


ToolSearch = Annotated[Literal["auto", "always", "never"], BeforeValidator(_spell_out_tool_search)]


class Settings(Section):
    """Kodine's configuration."""

    schema_url: str | None = Field(default=None, alias="$schema")
    """Lets an editor check this file."""
    model: ModelId | None = None
    """The default model, as `provider/model`."""
    small_model: ModelId | None = None
    """The model that writes titles and summaries."""
    fallback_models: list[ModelId] = Field(default_factory=list)
    """Models tried in order when a request fails for good."""
    default_agent: str | None = None
    """The primary agent that a conversation starts in."""
    provider: dict[str, ProviderSettings] = Field(default_factory=dict)
    """Model providers, by id."""
    agent: dict[str, AgentSettings] = Field(default_factory=dict)
    """Agents, by name. An entry for a built-in agent adjusts it."""
    command: dict[str, CommandSettings] = Field(default_factory=dict)
    """Slash commands, by name."""
    mcp: dict[str, McpSettings] = Field(default_factory=dict)
    """Other MCP servers, by name. Their tools are offered as `<name>_<tool>`."""
    tool_search: ToolSearch = "auto"
    """Whether agents get MCP servers' tools by a search. `auto` does when those are large."""
    permission: Permission | None = None
    """Rules by permission key or tool name. The last match wins."""
    tools: dict[str, bool] = Field(default_factory=dict)
    """Switches by tool name or permission key."""
    tool_descriptions: dict[str, str] = Field(default_factory=dict)
    """Replaces the description of a built-in tool. Empty text restores the default."""
    imports: ImportSettings = Field(default_factory=ImportSettings)
    """What is taken from other programs' files."""
    instructions: list[str] = Field(default_factory=list)
    """Files or globs whose text is added to every agent's prompt."""
    blacklist: BlacklistSettings = Field(default_factory=BlacklistSettings)
    """Commands that need approval whatever the rules say."""
    shell: ShellSettings = Field(default_factory=ShellSettings)
    """How `run_command` runs."""
    tests: TestSettings = Field(default_factory=TestSettings)
    """How `run_tests` runs."""
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    """What commands and tests may touch once they run."""
    lsp: Annotated[dict[str, LanguageServerSettings], BeforeValidator(_spell_out_switches)] = Field(
        default_factory=dict
    )
    """Language servers, by name. Naming a preset switches it on."""
    web_search: WebSearchSettings = Field(default_factory=WebSearchSettings)
    """The service behind `web_search`. Without one, that tool is not listed."""
    backlog: BacklogSettings = Field(default_factory=BacklogSettings)
    """Tasks in the Backlog.md format."""
    changes: ChangeSettings = Field(default_factory=ChangeSettings)
    """Review and undo of what a run changed."""
    explore: ExploreSettings = Field(default_factory=ExploreSettings)
    """How `parallel_explore` runs."""
    compaction: CompactionSettings = Field(default_factory=CompactionSettings)
    """When long conversations are summarised."""
    keybinds: dict[str, str] = Field(default_factory=dict)
    """The keys of `kodine chat`, by action."""
    log: LogSettings = Field(default_factory=LogSettings)
    """The activity log."""
