"""A conversation as a user holds it: its agent, its model, and one prompt after another."""

import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

import anyio

from kodine.agent.built_in import run_built_in
from kodine.agent.commands import available_commands, fill, parse_command, prompt_command
from kodine.agent.direct_call import call_sub_agent
from kodine.agent.effort import with_effort
from kodine.agent.history import History
from kodine.agent.hooking import SessionHooks
from kodine.agent.job_news import note_running_jobs
from kodine.agent.loop import Turn
from kodine.agent.mentions import called_agents, opens_with_agent, with_attachments
from kodine.agent.naming import Naming, as_title
from kodine.agent.records import Conversation, Entry
from kodine.agent.review import report_changes
from kodine.agent.rewind.commands import recover_rewind
from kodine.agent.runtime import Runtime
from kodine.agent.server_prompts import filled_server_prompt
from kodine.agent.spending import start_budget
from kodine.agent.steering import Steering
from kodine.agent.turn_values import Outcome
from kodine.agent.user_command import run_user_command
from kodine.agent.working_state import skill_that_user_ran
from kodine.config.model import Config
from kodine.config.schema import CommandSettings
from kodine.errors import UsageError
from kodine.events import (
    AgentChanged,
    Event,
    Notice,
    Prompt,
    TextDelta,
    TitleChanged,
    UsageChanged,
)
from kodine.permissions.policy import Policy
from kodine.providers.messages import AssistantMessage, UserMessage
from kodine.providers.windows import CAUTIOUS_WINDOW, window_guess_note
from kodine.tools.base import Context
from kodine.workspace.caller import Run
from kodine.workspace.text import one_line, shorten

MAX_PROMPT_CHARACTERS = 4_000_000
_TITLE_WAIT_SECONDS = 2
_REPORT_SECONDS = 8
_STILL_WAITING = "The agent has not read your last message. It gets it with your next one."
_NO_COMMAND = CommandSettings(template="")

log = logging.getLogger(__name__)


class Session:
    """`ctx` carries the face: its user, its events, and its access to files and terminals."""

    def __init__(self, runtime: Runtime, conversation: Conversation, ctx: Context) -> None:
        self.id, self.state = conversation.id, conversation.state
        self.naming = Naming(runtime, self.id)
        self.told = set[str]()
        """The warnings that the user has seen."""
        self.runtime, self.ctx = runtime, ctx
        ctx.caller.granted.update(self.state.grants)
        ctx.caller.is_conversation = True
        ctx.caller.inbox.messages[:] = self.state.waiting
        self.hooks = SessionHooks()
        self._steering = Steering(runtime.store, self.id, ctx.caller.inbox, self._to_message)
        self._was_handed_over = False
        """Whether the user has let another agent take over the running turn."""

    @property
    def waiting(self) -> tuple[Prompt, ...]:
        """The messages that the model has not read yet. They outlast a turn that breaks off."""
        return self._steering.waiting

    async def config(self) -> Config:
        return (await self.ctx.reload())[0]

    async def commands(self, *, wait: bool = False) -> dict[str, str]:
        """Each slash command's description. `wait` gives MCP servers a moment to list theirs."""
        config = await self.config()
        # The conversation's agent may be gone from the configuration, and commands still list.
        agent = config.agents.get(self.state.agent)
        ctx = replace(self.ctx, config=config, policy=agent.policy if agent else config.policy)
        prompts = await self.runtime.server_prompts(ctx, wait)
        described = {prompt.name: shorten(one_line(prompt.description), 200) for prompt in prompts}
        return available_commands(config) | described

    async def set_agent(self, name: str) -> None:
        (await self.config()).agent(name)
        await self.change(agent=name)

    async def set_model(self, model: str) -> None:
        if not re.fullmatch(r"[^/\s]+/\S+", model):
            raise UsageError(
                f"{model!r} is not a model. Write provider/model; see `kodine models`."
            )
        agent = (await self.config()).agent(self.state.agent)
        await self.change(models=self.state.models | {agent.name if agent.model else "": model})

    async def model(self, agent_name: str | None = None) -> str:
        """An agent's own model wins over a pick that was made under another agent."""
        config = await self.config()
        agent = config.agent(agent_name or self.state.agent)
        chosen = self.state.models.get(agent.name if agent.model else "") or agent.model
        return chosen or await self.runtime.models.default_model(config.settings)

    async def warm_up(self) -> None:
        """Loads the model's SDK ahead of a prompt. The first prompt reports any failure."""
        try:
            await self.runtime.models.warm_up((await self.config()).settings, await self.model())
        except Exception:
            log.info("The model's client was not loaded ahead", exc_info=True)

    async def prompt(self, prompt: Prompt) -> Outcome:
        """One turn. Cancelling it at any point leaves a conversation that can go on."""
        _check_size(prompt)
        # A built-in command has no model to read a message, so `_take` decides about commands.
        is_text = not prompt.text.lstrip().startswith("/")
        async with self._taking_turn(prompt.text, is_open=is_text) as left:
            return await self._take(prompt, left)

    async def steer(self, prompt: Prompt) -> bool:
        """Hands a message to the running turn, whose model reads it before its next step.

        False if no turn takes messages now, or for a slash command. Send it by `prompt` later.
        """
        _check_size(prompt)
        command = re.match(r"\s*/(\S+)", prompt.text)
        if command and command[1] in await self.commands():
            return False
        return await self._steering.send(prompt)

    async def withdraw(self) -> tuple[Prompt, ...]:
        """Takes back the waiting messages, and returns them."""
        return await self._steering.withdraw()

    async def run_command(self, line: str) -> Outcome:
        """Runs the user's own command line, unasked, and adds its output to the conversation."""
        if not (line := line.strip()):
            raise UsageError("There is no command. Write it after the !, as in !git status.")
        async with self._taking_turn(f"!{line}", is_open=False):
            history = await History.load(self.runtime.store, self.id)
            if not history.entries:
                await self.change(title=as_title(f"!{line}"))
            # The limits of the conversation's agent are for its model, and not for the user.
            result = await run_user_command(line, history, await self.ctx.refreshed())
            return Outcome("error" if result.is_error else "done", result.text)

    @asynccontextmanager
    async def _taking_turn(self, title: str, is_open: bool) -> AsyncIterator[tuple[Prompt, ...]]:
        """Holds the conversation for one run. Gives the messages that were left waiting."""
        with self.runtime.store.taking_turn(self.id):
            caller = self.ctx.caller
            caller.run = Run(as_title(title), owner=self.id)
            earlier_jobs = list(caller.inbox.jobs)
            state = await self._steering.begin(is_open)
            caller.seen, self._was_handed_over = dict(state.seen), False
            try:
                await recover_rewind(self)
                yield state.waiting
            finally:
                self._steering.is_open = False
                with anyio.move_on_after(_REPORT_SECONDS, shield=True):
                    await self.change(grants=tuple(caller.granted), seen=caller.seen)
                    await self.ctx.recorder.stop_following(caller.run)
                    await report_changes(await self.ctx.refreshed())
                    await note_running_jobs(earlier_jobs, self.ctx)
                    if self.waiting:
                        await self.ctx.emit(Notice(_STILL_WAITING))

    async def _take(self, typed: Prompt, left: tuple[Prompt, ...]) -> Outcome:
        self.runtime.models.forget_window_guesses()
        config = await self.config()
        for warning in config.warnings:
            if warning not in self.told:
                self.told.add(warning)
                await self.ctx.emit(Notice(warning))
        history = await History.load(self.runtime.store, self.id)
        command, prompt, is_trusted = _NO_COMMAND, typed, True
        if invoked := parse_command(typed.text, config):
            is_trusted = invoked.name not in config.untrusted_commands
            if (found := prompt_command(invoked.name, config)) is None:
                return await run_built_in(invoked, self, history)
            command = found
            for note in config.command_notes.get(invoked.name, ()):
                await self.ctx.emit(Notice(f"/{invoked.name}: {note}"))
            prompt = replace(typed, text=fill(command.template, invoked.arguments))

        self._steering.is_open = True
        agent = config.agent(command.agent or self.state.agent)
        in_child = agent.mode == "subagent" if command.subtask is None else command.subtask
        in_child = in_child and command is not _NO_COMMAND
        situation = partial(self.situation, _NO_COMMAND if in_child else command, is_trusted)
        ctx = await situation()
        start_budget(ctx)
        if not invoked:
            prompt = await filled_server_prompt(self.runtime, typed, ctx) or typed
        # The user's own `!` commands say little about a conversation, so they do not name it.
        is_first = all((entry.shown or "").startswith("!") for entry in history.entries)
        start = len(history.entries)
        heard = await self.hooks.on_prompt(typed.text, start == 0, ctx)
        if heard.refusal:
            return Outcome("error", heard.refusal)
        if is_first:
            await self.change(title=as_title(typed.text))
        await self._steering.join(left, history, ctx)
        called = [agent.name] if in_child else called_agents(prompt, ctx)
        message = heard.added_to(await with_attachments(prompt, ctx, called, history))
        skill = config.skills.get(invoked.name) if invoked and not in_child else None
        lasting = skill_that_user_ran(skill, ctx) if skill else ""
        await history.add_prompt(message, typed.text, ctx.caller.run, lasting=lasting)

        reports = [
            await call_sub_agent(self.runtime, name, message, command.model, ctx) for name in called
        ]
        if in_child or opens_with_agent(prompt, ctx):
            text = "\n\n".join(report.text for report in reports)
            await history.add(Entry(AssistantMessage(text)))
            await ctx.emit(TextDelta(text))
            outcome = Outcome("error" if any(r.has_failed for r in reports) else "done", text)
        else:
            for name, report in zip(called, reports, strict=True):
                await history.add(Entry(UserMessage(f"Report from @{name}:\n{report.text}")))
            outcome = await self._answer(history, situation)
        # A message that came as the work stopped, at a limit too, is a new request.
        while self.waiting:
            known = len(history.entries)
            await self._steering.join_all(history, await situation())
            if len(history.entries) > known:
                outcome = await self._answer(history, situation)
        self._steering.is_open = False

        if is_first:
            self.naming.write_title(prompt.text, ctx)
            await self.naming.wait(_TITLE_WAIT_SECONDS)
        if any(entry.message.role == "tool" for entry in history.entries[start:]):
            self.naming.write_summary(self.state.summary, prompt.text, outcome.text, ctx)
        return outcome

    async def _to_message(self, prompt: Prompt, ctx: Context) -> UserMessage | None:
        """A message that was sent during a turn, as the model reads it. None if a hook objects."""
        heard = await self.hooks.on_prompt(prompt.text, False, ctx)
        return None if heard.refusal else heard.added_to(await with_attachments(prompt, ctx))

    async def _answer(
        self, history: History, situation: Callable[[], Awaitable[Context]]
    ) -> Outcome:
        turn = Turn(self.runtime, history, situation, read_messages=self._steering.join_all)
        async with history.noting_failure():
            return await turn.run()

    async def situation(
        self, command: CommandSettings = _NO_COMMAND, is_trusted: bool = True
    ) -> Context:
        """The context of the next step: its agent, its model and the rules as they are now."""
        if self._was_handed_over:
            command, is_trusted = _NO_COMMAND, True

        async def reload() -> tuple[Config, Policy]:
            config = with_effort(await self.config(), command.agent, self.state)
            policy = config.agent(command.agent or self.state.agent).policy
            # An untrusted project's command cannot take the user out of the agent that they chose.
            chosen = config.agent(self.state.agent).policy
            return config, policy if is_trusted else policy.held_to(chosen)

        config, policy = await reload()
        agent = command.agent or self.state.agent
        model = command.model or await self.model(agent)
        origin = replace(self.ctx.origin, agent=agent, conversation=self.id, model=model)
        emit = partial(self._emit, model)
        return replace(
            self.ctx, config=config, policy=policy, reload=reload, origin=origin, emit=emit
        )

    async def _emit(self, model: str, event: Event) -> None:
        if isinstance(event, UsageChanged) and event.window == CAUTIOUS_WINDOW:
            await self._tell_of_guessed_window(model)
        if isinstance(event, AgentChanged):
            self._was_handed_over = True
            await self.change(agent=event.agent)
        await self.ctx.emit(event)

    async def _tell_of_guessed_window(self, model: str) -> None:
        if (note := window_guess_note(model)) in self.told:
            return
        if await self.runtime.models.is_window_guessed((await self.config()).settings, model):
            self.told.add(note)
            await self.ctx.emit(Notice(note))

    async def change(self, **fields: object) -> None:
        """Stores new values for some fields of the conversation's state."""
        title = self.state.title
        self.state = await self.runtime.store.change(self.id, **fields)
        if self.state.title != title:
            with anyio.CancelScope(shield=True):
                await self.ctx.emit(TitleChanged(self.state.title))


def _check_size(prompt: Prompt) -> None:
    if not (prompt.text.strip() or prompt.images or prompt.attachments):
        raise UsageError("The prompt is empty. Say what you want done.")
    attached = sum(len(attachment.text or "") for attachment in prompt.attachments)
    if len(prompt.text) + attached > MAX_PROMPT_CHARACTERS:
        raise UsageError(
            f"The prompt is over {MAX_PROMPT_CHARACTERS:,} characters. Name a file instead."
        )
