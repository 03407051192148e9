"""The optional packages of the clouds, and the command that adds them to this installation."""

import re
import shlex
import sys
from importlib.util import find_spec

from kodine.errors import NoModelError
from kodine.providers.endpoints import Endpoint
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.programs import find_program

# A module of each extra, and its requirement as pyproject.toml has it.
EXTRAS = {
    "azure": ("azure.identity", "azure-identity>=1.27,<2"),
    "bedrock": ("boto3", "boto3>=1.45,<2"),
}


def check_installed(endpoint: Endpoint) -> None:
    """Raises NoModelError, with the command to run, if the endpoint needs a missing package."""
    cloud = endpoint.cloud
    if endpoint.api == "bedrock":
        extra, need = "bedrock", "Bedrock needs"
    elif cloud and cloud.name == "azure" and cloud.needs_sign_in:
        extra, need = "azure", "AZURE_OPENAI_API_KEY is not set, and Entra ID needs"
    else:
        return
    module, requirement = EXTRAS[extra]
    if not _is_installed(module):
        raise NoModelError(
            f"{need} Kodine's `{extra}` extra. Run `{install_command(requirement)}`, "
            "and start Kodine again."
        )


def install_command(requirement: str) -> str:
    """A command that installs into the running Python, however Kodine itself was installed.

    It names the package and not `kodine[extra]`, because no registry has Kodine.
    """
    join = _for_windows if IS_WINDOWS else shlex.join
    if find_spec("pip"):
        return join([sys.executable, "-m", "pip", "install", requirement])
    # uv makes environments without pip.
    uv = find_program("uv") or "uv"
    return join([uv, "pip", "install", "--python", sys.executable, requirement])


def _for_windows(words: list[str]) -> str:
    """Both cmd.exe and PowerShell would take a bare `>=` for a redirection."""
    return " ".join(f'"{word}"' if re.search(r"[ <>&]", word) else word for word in words)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The package above it is missing too.
        return False
