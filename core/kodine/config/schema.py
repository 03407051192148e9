"""The shape of `kodine.json`. The published JSON Schema is generated from these models."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from kodine.config.hook_settings import Formatters
from kodine.config.mcp_settings import McpSettings
from kodine.config.provider_settings import ProviderSettings
from kodine.config.section import Section
from kodine.permissions.rules import Action

DEFAULT_BLACKLIST = (
    "git reset --hard",
    "git clean -f",
    "git push --force",
    "git push -f",
    "rm -rf",
)

Permission = Action | dict[str, Action | dict[str, Action]]
ModelId = Annotated[str, Field(pattern=r"^[^/\s]+/\S+$")]
AgentMode = Literal["primary", "subagent", "all"]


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
    skills: list[str] = Field(default_factory=list)
    """Skills whose instructions are part of its prompt."""
    hooks: dict[str, Any] = Field(default_factory=dict)
    """Hooks that run only while this agent works, by event."""
    max_cost: float | None = Field(default=None, gt=0)
    """The US dollars that one of its turns may cost, sub-agents included."""
    isolation: Literal["worktree"] | None = None
    """`worktree` gives it a git worktree of its own whenever it runs as a sub-agent."""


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


def _spell_out_extent(value: object) -> object:
    if isinstance(value, bool):
        return "all" if value else "none"
    return value


RuleExtent = Annotated[Literal["all", "patterns", "none"], BeforeValidator(_spell_out_extent)]
FileExtent = Annotated[Literal["all", "project", "none"], BeforeValidator(_spell_out_extent)]


class ImportSettings(Section):
    mcp_json: bool = True
    """Uses the MCP servers in a project's `.mcp.json`, once they are trusted."""
    claude_rules: RuleExtent = "all"
    """Which of Claude Code's deny and ask rules hold. `patterns` leaves out a bare `Bash`."""
    claude_hooks: Literal["project", "all", "none"] = "project"
    """Which of Claude Code's hooks run. `all` adds those in the user's own settings."""
    opencode_rules: RuleExtent = "all"
    """Which of OpenCode's deny and ask rules hold. `patterns` leaves out those on a whole tool."""
    claude_files: FileExtent = "all"
    """Claude Code's instructions, agents, commands and skills. `project` leaves out your own."""
    opencode_files: FileExtent = "all"
    """OpenCode's instructions, agents, commands and skills. `project` leaves out your own."""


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
    prune: bool = True
    """Drops old tool results from a long conversation before it needs a summary."""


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
    max_cost: float | None = Field(default=None, gt=0)
    """The US dollars that one turn may cost, sub-agents included."""
    hooks: dict[str, Any] = Field(default_factory=dict)
    """Commands that run at events of a conversation, by event, in Claude Code's format."""
    formatter: Formatters = False
    """Formatters that run after an edit, by name. `true` takes those that the project sets up."""
    keybinds: dict[str, str] = Field(default_factory=dict)
    """The keys of `kodine chat`, by action."""
    log: LogSettings = Field(default_factory=LogSettings)
    """The activity log."""

    @property
    def logs_in_full(self) -> bool:
        """Whether the activity log keeps whole arguments and results."""
        return self.log.debug

    def secrets(self) -> Iterator[str]:
        """The keys and tokens in these settings, which no log may show."""
        yield self.web_search.api_key or ""
        for server in self.mcp.values():
            yield from server.secrets()
        for provider in self.provider.values():
            yield from provider.options.secrets()
