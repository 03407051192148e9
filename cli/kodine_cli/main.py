"""The entry point of the `kodine` command."""

import gc
import sys


def main() -> None:
    # Start-up is nearly all import. Collecting garbage and building every SDK model would add
    # a third to it. `run_async` turns collection back on.
    gc.disable()
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help", "--version"}.isdisjoint(arguments):
        # A client waits for the hook before each of its calls, so it starts without click.
        from kodine_cli.hook.running import run_hook

        run_hook(arguments[1:])

    import logging

    from pydantic import BaseModel

    from kodine.workspace.system.console import prepare_streams
    from kodine_cli.command_group import kodine

    prepare_streams()
    BaseModel.model_config["defer_build"] = True
    logging.basicConfig(format="kodine: %(message)s", level=logging.WARNING)
    # A library's warnings are for programmers, who can ask for them with PYTHONWARNINGS.
    logging.captureWarnings(not sys.warnoptions)
    logging.getLogger("py.warnings").propagate = False
    # On Windows, click would expand `*`, `~` and variables in arguments, even in quoted ones.
    kodine(prog_name="kodine", windows_expand_args=False)
