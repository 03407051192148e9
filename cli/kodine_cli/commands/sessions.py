"""kodine sessions"""

from datetime import datetime

import click

from kodine.agent.exporting import as_markdown
from kodine.config.options import ConfigOptions
from kodine.host import Host
from kodine_cli.options import json_option, project_options
from kodine_cli.output import say, say_json
from kodine_cli.running import run_on_host


@click.command()
@click.option("--limit", default=20, type=click.IntRange(1, 10_000), help="How many to list.")
@click.option("--delete", metavar="ID", help="Delete this conversation and its sub-agents'.")
@click.option("--export", metavar="ID", help="Print this conversation as Markdown.")
@json_option
@project_options
def sessions(
    options: ConfigOptions, limit: int, delete: str | None, export: str | None, as_json: bool
) -> None:
    """List this project's conversations, the newest first.

    Example: kodine sessions --limit 5
    """
    if export is not None and (delete or as_json):
        raise click.UsageError("--export prints Markdown alone. Leave out --delete and --json.")

    async def body(host: Host) -> None:
        store = host.runtime.store
        if export is not None:
            say(as_markdown(await store.get(export), await store.entries(export)).rstrip("\n"))
            return
        if delete:
            await store.delete((await store.get(delete)).id)
        found = await store.recent(host.folder, limit)
        if as_json:
            facts = ("agent", "title", "summary")
            say_json(
                [
                    {"id": c.id, "updated": c.updated, "cost": c.cost}
                    | {name: getattr(c.state, name) for name in facts}
                    for c in found
                ]
            )
            return
        for conversation in found:
            when = datetime.fromisoformat(conversation.updated).astimezone()
            say(f"{conversation.id}  {when:%Y-%m-%d %H:%M}  {conversation.state.title}")
            if conversation.state.summary:
                say(f"    {conversation.state.summary}")
        if not found:
            say("No conversations yet. Start one with `kodine run`.")

    run_on_host(options, body)
