"""kodine models"""

import click

from kodine.config.options import ConfigOptions
from kodine.errors import NoModelError
from kodine.host import Host
from kodine_cli.model_setup import set_up_model
from kodine_cli.options import json_option, project_options
from kodine_cli.output import complain, say, say_json
from kodine_cli.running import run_on_host


@click.command()
@click.option("--setup", is_flag=True, help="Choose a provider and a model, and save them.")
@json_option
@project_options
def models(options: ConfigOptions, setup: bool, as_json: bool) -> None:
    """List the models that can be used now.

    Example: kodine models --setup
    """
    if setup:
        set_up_model()
        return

    async def body(host: Host) -> None:
        settings, default = (await host.config.current()).settings, None
        usable = await host.runtime.models.usable(settings, ask_servers=True)
        for provider, fault in host.runtime.models.listing_errors().items():
            complain(f"Could not list the models of {provider}: {fault}")
        try:
            default = await host.runtime.models.default_model(settings)
        except NoModelError as error:
            complain(f"{error} `kodine models --setup` guides you.")
        if as_json:
            say_json([{"id": m.id, "name": m.name, "default": m.id == default} for m in usable])
        elif usable:
            say("\n".join(model.id + "  (default)" * (model.id == default) for model in usable))

    run_on_host(options, body)
