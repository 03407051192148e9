"""Installs this checkout into its own virtual environment, unless that is done already.

Usage: prepare.py [EXTRA]

The scripts of every system share this. It prints only on stderr, because stdout may be a protocol
stream. It uses uv if that is on PATH, and otherwise pip.
"""

import os
import subprocess
import sys
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
REPO = Path(__file__).resolve().parents[1]
VENV = Path(os.environ.get("KODINE_VENV") or REPO / ".venv").absolute()
PYTHON = VENV / ("Scripts/python.exe" if IS_WINDOWS else "bin/python")


def run(*command):
    """Runs in the checkout, since the caller's folder may hold modules that would shadow pip's."""
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(
        command, cwd=REPO, env=variables, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True
    )


def succeeds(*command):
    try:
        done = subprocess.run(command, cwd=REPO, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return False
    return done.returncode == 0


def install(extra):
    wanted = ("--quiet", "--constraint", "constraints.txt", "-e", f".[{extra}]" if extra else ".")
    if succeeds("uv", "--version"):
        if not PYTHON.exists():
            run("uv", "venv", "--quiet", "--python", ">=3.11", VENV)
        run("uv", "pip", "install", "--python", PYTHON, *wanted)
    else:
        if not PYTHON.exists():
            run(sys.executable, "-m", "venv", VENV)
        elif not succeeds(PYTHON, "-m", "pip", "--version"):
            run(PYTHON, "-m", "ensurepip")
        run(PYTHON, "-m", "pip", "install", *wanted)


def compile_modules():
    """uv writes no bytecode, and where Python may not either, every start would compile again."""
    run(PYTHON, "-P", "-c", "import kodine_mcp.stdio, kodine_acp.stdio")
    folders = [REPO / name for name in ("core", "cli", "mcp_server", "acp_adapter")]
    if os.environ.get("PYTHONDONTWRITEBYTECODE"):
        # The model SDKs take seconds to compile. Elsewhere their first use does it, once.
        models = "from kodine.providers.apis import anthropic_api, google_api, responses_api"
        run(PYTHON, "-P", "-c", models)
        # These load much of their code only when it is used.
        packages = next(VENV.glob("Lib/site-packages" if IS_WINDOWS else "lib/*/site-packages"))
        folders += [packages / name for name in ("anyio", "filelock", "genai_prices")]
    run(PYTHON, "-P", "-m", "compileall", "-q", *folders)


def main(extra=""):
    # environment.sh compares the same bytes, so that it need not start Python.
    inputs = [(REPO / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    wanted = b"".join([os.fsencode(REPO), b"\n", *inputs])
    stamp = VENV / (f"installed-{extra}" if extra else "installed")
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Setting up {VENV} ...", file=sys.stderr, flush=True)
    # Windows would otherwise prefer a uv.exe in the caller's folder.
    os.chdir(REPO)
    try:
        install(extra)
        compile_modules()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The set-up failed: {error}\nMend the cause, or delete {VENV}, and try again.")
    (VENV / "installed").write_bytes(wanted)
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    main(*sys.argv[1:])
