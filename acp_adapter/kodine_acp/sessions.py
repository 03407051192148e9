"""One open ACP session: a conversation wired to the editor, and the choices shown for it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import anyio

from kodine.agent.effort import model_levels, set_effort
from kodine.agent.records import Conversation
from kodine.agent.session import Session
from kodine.config.mcp_settings import McpSettings
from kodine.config.model import Agent, Config
from kodine.errors import KodineError, UnansweredError, UsageError
from kodine.events import AgentChanged, Event, Origin, Prompt, Stop
from kodine.host import Host
from kodine.permissions.policy import Policy
from kodine.tools.base import Context
from kodine.tools.user import Nobody
from kodine_acp.editor import Editor, Json
from kodine_acp.editor_files import EditorFiles
from kodine_acp.editor_shell import EditorShell
from kodine_acp.options import effort_option, select
from kodine_acp.reporter import Reporter
from kodine_acp.setup import SessionSetup
from kodine_acp.user import EditorUser


@dataclass
class _Turn:
    """A turn that runs or waits to run. Each prompt that joins it gets the same answer."""

    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    begun: anyio.Event = field(default_factory=anyio.Event)
    ended: anyio.Event = field(default_factory=anyio.Event)
    outcome: Stop | Exception = "cancelled"

    async def stop_reason(self) -> Stop:
        await self.ended.wait()
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return "cancelled" if self.scope.cancel_called else self.outcome


class OpenSession:
    def __init__(
        self,
        host: Host,
        editor: Editor,
        conversation: Conversation,
        ctx: Context,
        setup: SessionSetup,
    ) -> None:
        self.id, self.host, self._editor = conversation.id, host, editor
        self.setup = setup
        self._reporter = reporter = Reporter(editor, self.id)
        self._user = EditorUser(editor, self.id, reporter, self.cancel)
        files = EditorFiles(editor, self.id, ctx.workspace)
        ctx = replace(ctx, user=self._user, emit=self._emit, files=files)
        if editor.offers("terminal"):
            ctx = replace(ctx, shell=EditorShell(editor, self.id, reporter.show_terminal))
        self.session = Session(host.runtime, conversation, ctx)
        self._caller = ctx.caller
        self._turns: list[_Turn] = []
        self._prompting = anyio.Lock(fast_acquire=True)
        self._announcing = anyio.Lock()
        self._was_asked_about_trust = False
        self._is_closed = False
        self._announced: dict[str, object] = {}

    @classmethod
    async def of(
        cls, host: Host, editor: Editor, conversation: Conversation, setup: SessionSetup
    ) -> "OpenSession":
        folders = setup.folders_beside(host.root)
        live = host.config
        if folders:
            live = await anyio.to_thread.run_sync(live.with_folders, folders)

        async def reload() -> tuple[Config, Policy]:
            config = await live.current()
            return config, config.policy

        ctx = replace(
            await host.context(Origin(editor.name), host.new_caller(), Nobody()),
            reload=reload,
            workspace=replace(host.workspace, additional_folders=folders),
            client_prompt=setup.prompt,
            client_prompt_overrides=setup.prompt_overrides,
        )
        return cls(host, editor, conversation, await ctx.refreshed(), setup)

    async def use_servers(self, servers: dict[str, McpSettings]) -> None:
        """They start now, with the configured ones, so that the first prompt need not wait."""
        self.host.upstreams.follow(await self.host.config.current())
        self.host.upstreams.attach(self._caller, servers)

    def cancel(self) -> None:
        for turn in self._turns:
            turn.scope.cancel()

    async def close(self) -> None:
        self._is_closed = True
        self.cancel()
        async with self._prompting:
            self.host.upstreams.attach(self._caller, {})
            self.host.jobs.abandon(self._caller.id)

    async def prompt(self, prompt: Prompt) -> Stop:
        """A prompt joins a running turn where it can, and otherwise waits for that turn's end."""
        if running := next((turn for turn in self._turns if not turn.scope.cancel_called), None):
            await running.begun.wait()
            if await self.session.steer(prompt) or running.scope.cancel_called:
                return await running.stop_reason()
        turn = _Turn()
        self._turns.append(turn)
        try:
            with turn.scope:
                async with self._prompting:
                    await self._ask_about_trust()
                    await self.announce_changes()
                    turn.begun.set()
                    turn.outcome = (await self.session.prompt(prompt)).stop
                    if prompt.text.lstrip().startswith("/effort"):
                        await self._announce_options()
        except Exception as error:
            turn.outcome = error
        finally:
            self._turns.remove(turn)
            turn.begun.set()
            turn.ended.set()
        return await turn.stop_reason()

    async def _emit(self, event: Event) -> None:
        await self._reporter.emit(event)
        if isinstance(event, AgentChanged):
            await self._editor.update(self.id, "current_mode_update", currentModeId=event.agent)
            await self.announce_changes()

    async def set_option(self, option: str, value: object) -> None:
        if option == "mode":
            _check_choice(option, value, [agent.name for agent in await self._modes()])
            await self.session.set_agent(str(value))
            await self._editor.update(self.id, "current_mode_update", currentModeId=value)
        elif option == "model":
            _check_choice(option, value, list(await self._models()))
            await self.session.set_model(str(value))
            await model_levels(self.session)  # The answer offers the new model's levels.
        elif option == "effort":
            await set_effort(value, self.session)
        else:
            raise UsageError(f'There is no option {option!r}. Choose "mode", "model" or "effort".')
        await self.announce_changes()

    async def warm_up(self) -> None:
        """Loads the model's SDK while the user types, and offers the levels that it tells."""
        await self.session.warm_up()
        if not self._is_closed:
            with suppress(KodineError):  # The next prompt reports it.
                await self._announce_options()

    async def choices(self) -> Json:
        """Primary agents go out twice, since some editors read only modes."""
        agents, current = await self._modes(), self.session.state.agent
        modes = [{"name": a.name.capitalize(), "description": a.description} for a in agents]
        pairs = list(zip(agents, modes, strict=True))
        options = [select("mode", "Agent", current, [m | {"value": a.name} for a, m in pairs])]
        if models := await self._models():
            named = [{"value": model, "name": name} for model, name in models.items()]
            options.append(select("model", "Model", next(iter(models)), named))
        if effort := await effort_option(self.session):
            options.append(effort)
        self._announced.setdefault("config_option_update", options)
        available = [mode | {"id": agent.name} for agent, mode in pairs]
        return {
            "modes": {"currentModeId": current, "availableModes": available},
            "configOptions": options,
        }

    async def announce_changes(self) -> None:
        described = await self.session.commands()
        commands = [
            {"name": name, "description": text, "input": {"hint": "arguments"}}
            for name, text in described.items()
        ]
        await self._announce("available_commands_update", "availableCommands", commands)
        await self._announce_options()

    async def _announce_options(self) -> None:
        # Finding the choices takes a while, and an older answer must not arrive after a newer one.
        async with self._announcing:
            options = (await self.choices())["configOptions"]
            await self._announce("config_option_update", "configOptions", options)

    async def _announce(self, update: str, field: str, value: object) -> None:
        if self._announced.get(update) != value:
            self._announced[update] = value
            await self._editor.update(self.id, update, **{field: value})

    async def _modes(self) -> list[Agent]:
        return [a for a in (await self.session.config()).agents.values() if a.is_selectable]

    async def _models(self) -> dict[str, str]:
        """Names by id, the one in use first."""
        usable = await self.host.runtime.models.usable((await self.session.config()).settings)
        names = {choice.id: choice.name for choice in usable}
        with suppress(KodineError):
            current = await self.session.model()
            return {current: current} | names
        return names

    async def _ask_about_trust(self) -> None:
        request = (await self.session.config()).trust_request
        if request is None or self._was_asked_about_trust:
            return
        self._was_asked_about_trust = True
        with suppress(UnansweredError):
            if (answer := await self._user.trust(request)) != "no":
                await self.host.config.trust(request, keep=answer == "project")


def _check_choice(option: str, value: object, choices: list[str]) -> None:
    if value not in choices:
        raise UsageError(f"There is no {option} {value!r}. Choose from: {', '.join(choices)}.")
