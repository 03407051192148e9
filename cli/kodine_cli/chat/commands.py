"""The slash commands that the chat follows by itself. All others go to the session."""

import os
from datetime import datetime

from prompt_toolkit.application import get_app_session

from kodine.config.model import Agent, Config
from kodine.errors import UsageError
from kodine_cli.chat.blocks import Table
from kodine_cli.chat.clipboard import copy_reply
from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.dialogs import Dialog
from kodine_cli.chat.keybinds import ACTIONS
from kodine_cli.headless import Choice

CHAT_COMMANDS = {
    "new": "Start a new conversation",
    "resume": "Go on with an earlier conversation",
    "model": "Switch model",
    "agent": "Switch agent",
    "copy": "Copy the last reply; /copy N copies its Nth code block",
    "help": "List the commands and keys",
    "exit": "Leave",
}
_OTHER_NAMES = {"sessions": "resume", "models": "model", "agents": "agent", "quit": "exit"}
_MOST_RESUMABLE = 200


def all_commands(chat: Chat) -> dict[str, str]:
    """Descriptions by name."""
    return CHAT_COMMANDS | _session_commands(chat)


def _session_commands(chat: Chat) -> dict[str, str]:
    """An untrusted project must not take over `/agent` or `/exit`, so its own are left out."""
    held_back = chat.config.untrusted_commands & {*CHAT_COMMANDS, *_OTHER_NAMES}
    return {name: text for name, text in chat.session_commands.items() if name not in held_back}


async def submit(chat: Chat, text: str, *, queues: bool = False) -> None:
    """Follows a command of the chat's own, or sends the text. `queues` keeps it out of a turn."""
    await chat.settle_configuration()
    first, *rest = text.split(maxsplit=1)
    name = first[1:] if first.startswith("/") else ""
    # The session lists the user's own commands, which win over the chat's.
    if name in _session_commands(chat):
        await chat.send(text, queues=True)
    elif (name := _OTHER_NAMES.get(name, name)) in CHAT_COMMANDS:
        await run_command(chat, name, "".join(rest).strip())
    elif name.isalpha() and not os.path.exists(first):
        raise UsageError(f"There is no command {first}. /help lists them.")
    else:
        await chat.send(text, queues=queues)


async def run_command(chat: Chat, name: str, argument: str = "") -> None:
    if name in ("new", "resume") and chat.turns.is_running:
        raise UsageError("A turn is running. Wait for it, or cancel it.")
    match name:
        case "exit":
            chat.left.set()
        case "help":
            chat.session_commands = await chat.session.commands(wait=True)
            chat.main.blocks += _help(chat)
        case "copy":
            chat.note(await copy_reply(await _last_reply(chat), argument, get_app_session().output))
        case "new":
            state = chat.session.state
            await chat.open(Choice(state.agent, chat.model if state.models else None))
        case "resume":
            if chosen := argument or await _pick(chat, name, await _conversations(chat)):
                await chat.open(Choice(session=chosen))
        case "model":
            if chosen := argument or await _pick(chat, name, await _models(chat)):
                await chat.session.set_model(chosen)
        case "agent":
            agents = {a.name: f"{a.name}  {a.description}" for a in selectable_agents(chat.config)}
            if chosen := argument or await _pick(chat, name, agents):
                check_selectable(chat.config, chosen)
                await chat.session.set_agent(chosen)


async def cycle_agent(chat: Chat, step: int) -> None:
    if names := [agent.name for agent in selectable_agents(await chat.session.config())]:
        current = chat.session.state.agent
        place = names.index(current) + step if current in names else 0
        await chat.session.set_agent(names[place % len(names)])


def selectable_agents(config: Config) -> list[Agent]:
    return [agent for agent in config.agents.values() if agent.is_selectable]


def check_selectable(config: Config, name: str) -> None:
    """Raises UsageError unless the user may hold a conversation with that agent."""
    names = [agent.name for agent in selectable_agents(config)]
    if name in names:
        return
    if name in config.agents or name in config.agents_off:
        is_callable = config.agent(name).is_callable
        why = f"is a sub-agent, which @{name} calls" if is_callable else "is hidden"
        problem = f'The agent "{name}" {why}.'
    else:
        problem = f'There is no agent "{name}".'
    raise UsageError(f"{problem} Choose one of: {', '.join(names)}.")


async def _last_reply(chat: Chat) -> str:
    """From the store, which holds what the model wrote and none of Kodine's own reports."""
    for entry in reversed(await chat.host.runtime.store.entries(chat.session.id)):
        if entry.message.role == "assistant" and entry.message.text.strip():
            return entry.message.text
    raise UsageError("There is no reply to copy yet.")


async def _models(chat: Chat) -> dict[str, str]:
    usable = await chat.host.runtime.models.usable(chat.config.settings)
    return {name: name for name in (chat.model, *(model.id for model in usable)) if name}


async def _conversations(chat: Chat) -> dict[str, str]:
    labels = {}
    for stored in await chat.host.runtime.store.recent(chat.host.folder, _MOST_RESUMABLE):
        updated = datetime.fromisoformat(stored.updated).astimezone()
        labels[stored.id] = f"{updated:%b %d %H:%M}  {stored.state.title}"
    if not labels:
        raise UsageError("This project has no earlier conversation.")
    return labels


async def _pick(chat: Chat, command: str, options: dict[str, str]) -> str | None:
    picker = Dialog(
        CHAT_COMMANDS[command],
        options,
        "type to narrow, ↑↓, then enter",
        is_picker=True,
        takes_any_text=command == "model",
        selected=0,
    )
    return await chat.dialogs.ask(picker)


def _help(chat: Chat) -> list[Table]:
    keys = [(chat.keys.labels(name), f"{does} ({name})") for name, (_, does) in ACTIONS.items()]
    commands = [(f"/{name}", text) for name, text in all_commands(chat).items()]
    shell = ("!COMMAND", "Run it in the shell, and show the model its output")
    return [
        Table("Keys, with the names by which `keybinds` in kodine.json changes them", tuple(keys)),
        Table("Commands", (*commands, shell)),
    ]
