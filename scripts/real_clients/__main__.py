"""Takes real coding clients from `kodine install` through a turn, against a mock model.

Run it with the Python that has Kodine and pytest installed, and with npm on PATH:

    .venv/bin/python scripts/real_clients
    .venv/bin/python scripts/real_clients --client codex --place worktree --wait 1

It installs the clients from npm, then goes on in a network namespace that has only loopback.
"""

import argparse
import fcntl
import itertools
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from checkout import Checkout
from mock_model import MockModel
from scenarios import SCENARIOS, TYPED_TEXT, applies, check_one_server, connect
from terminal_clients import CLIENTS
from turn import CheckFailed, Turn

_PLACES = ("subfolder", "worktree")
_SETUPS = ("entry", "plugin")
_SHORT_WAIT_SECONDS = 1
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def parse_options():
    parser = argparse.ArgumentParser(
        prog="real_clients", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    choices = {"client": CLIENTS, "place": _PLACES, "setup": _SETUPS, "scenario": SCENARIOS}
    for name, values in choices.items():
        parser.add_argument(f"--{name}", nargs="+", choices=values, default=list(values))
    parser.add_argument(
        "--wait",
        type=int,
        metavar="SECONDS",
        help="the server's --wait in every turn; without it, each client's first turn has a\n"
        "test run that outlasts the default",
    )
    parser.add_argument(
        "--packages",
        type=Path,
        default=Path(tempfile.gettempdir()) / "kodine-real-clients",
        metavar="DIR",
        help="where the clients are installed, and found again",
    )
    parser.add_argument("--install-only", action="store_true", help="install the clients, and stop")
    return parser.parse_args()


def install_clients(clients, folder):
    """Installs those that the folder does not hold at the pinned version."""
    missing = []
    for client in clients:
        name, _, version = client.package.rpartition("@")
        manifest = folder / "node_modules" / name / "package.json"
        if not manifest.exists() or f'"version": "{version}"' not in manifest.read_text():
            missing.append(client.package)
    if missing:
        flags = ("--save-exact", "--no-audit", "--no-fund", "--loglevel=error")
        subprocess.run(["npm", "install", *flags, "--prefix", folder, *missing], check=True)


def leave_the_network():
    """Starts this script again in a network namespace of its own, unless it is in one."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", "--net", *as_root, sys.executable, *sys.argv])
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def set_up(checkout, setup, place):
    """Runs `kodine install` as a user of that setup would."""
    if place == "worktree":
        # The entry is committed. Beside a plugin, it must not make a second server.
        checkout.install("--scope", "project")
    elif setup == "entry" and checkout.client.name == "gemini":
        # Gemini CLI reads no project's file from a subfolder, so `install` advises this scope.
        checkout.install("--scope", "user")
    elif setup == "entry":
        checkout.install()
    if setup == "plugin":
        checkout.install("--plugin")
    checkout.move_to(place)


def run_turn(client, setup, place, names, wait, scratch):
    """Plays the named scenarios in one turn. It stops at the first that fails."""
    model = MockModel(scratch / "requests.jsonl")
    checkout = Checkout(scratch, client, model.url, wait)
    set_up(checkout, setup, place)
    prompt = f"/kodine:plan {TYPED_TEXT}" if "command" in names else TYPED_TEXT
    turn = Turn(client, model, checkout.folder, checkout.variables, prompt, scratch / "output.txt")
    try:
        turn.wait_for_request()
        connect(turn)
        for name in names:
            try:
                SCENARIOS[name](turn, checkout)
            except CheckFailed as failure:
                raise CheckFailed(f"{name}: {failure}") from failure
        check_one_server(turn)
        turn.finish()
    finally:
        turn.close()
        model.close()


def run_and_report(client, setup, place, names, wait):
    """Whether the turn passed. The files of one that failed are kept."""
    title = f"{client.name}, {setup}, {place}"
    scratch = Path(tempfile.mkdtemp(prefix="kodine-client-")).resolve()
    started = time.monotonic()
    try:
        run_turn(client, setup, place, names, wait, scratch)
    except CheckFailed as failure:
        print(f"FAILED {title}: {failure}\nThe requests and the output are in {scratch}.")
        return False
    print(f"passed {title} ({time.monotonic() - started:.0f} s): {', '.join(names)}", flush=True)
    shutil.rmtree(scratch, ignore_errors=True)
    return True


def main():
    options = parse_options()
    clients = [CLIENTS[name] for name in options.client]
    install_clients(clients, options.packages)
    if options.install_only:
        return 0
    leave_the_network()
    programs = options.packages.resolve() / "node_modules/.bin"
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"

    results = []
    for client in clients:
        wait = options.wait
        for setup, place in itertools.product(options.setup, options.place):
            names = [
                name
                for name in SCENARIOS
                if name in options.scenario and applies(name, client, setup == "plugin")
            ]
            if names:
                results.append(run_and_report(client, setup, place, names, wait))
                wait = options.wait or _SHORT_WAIT_SECONDS
    if not results:
        print("No scenario applies to this choice of clients and setups.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
