"""A small repository and a home folder, with Kodine installed into one client."""

import json
import os
import subprocess
import sys
from pathlib import Path

from turn import CheckFailed

SERVER_WAIT_SECONDS = 40

_FILES = {
    "kodine.json": json.dumps({"permission": {"bash": {"touch *": "deny"}}}),
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "shop/__init__.py": "",
    "shop/cart.py": "class Cart:\n    def total(self):\n        return 3\n",
    "shop/tax.py": "def rate():\n    return 2\n",
    "app/main.py": (
        "from shop.cart import Cart\nfrom shop.tax import rate\n\nprint(Cart().total() * rate())\n"
    ),
    "shop/test_slow.py": (
        "import os\nimport time\n\n\ndef test_slow():\n"
        "    time.sleep({seconds})\n    assert os.environ['JAVA_HOME'] == '/no/java'\n"
    ),
}


class Checkout:
    """The folders of one run. The client starts in `folder`, which lies in `top`."""

    def __init__(self, scratch, client, model_url, wait):
        """With no `wait`, the server keeps its default, and the test takes longer than that."""
        self.client = client
        self.wait = wait
        self.repository = self.top = self.folder = scratch / "repository"
        home = scratch / "home"
        self.variables = client.configure(home, self.repository, model_url) | {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "JAVA_HOME": "/no/java",
        }
        test_seconds = wait + 0.5 if wait else SERVER_WAIT_SECONDS + 5
        for name, text in _FILES.items():
            path = self.repository / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("{seconds}", str(test_seconds)))
        self._run("git", "init", "--quiet")

    def install(self, *flags):
        wait = ("--wait", str(self.wait)) if self.wait else ()
        self._run("kodine", "install", self.client.name, "--write", *wait, *flags)

    def move_to(self, place):
        """Commits the repository, and chooses a subfolder or a new worktree to start in."""
        self._run("git", "add", ".")
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        self._run("git", *identity, "commit", "--quiet", "--message", "Start")
        if place == "worktree":
            self.top = self.folder = self.repository.with_name("worktree")
            self._run("git", "worktree", "add", "--quiet", str(self.top))
        else:
            self.folder = self.repository / "shop"

    def relative(self, name):
        """A file's path as Kodine shows it from the starting folder."""
        return os.path.relpath(self.top / name, self.folder)

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self.repository, env=self.variables, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise CheckFailed(f"{' '.join(command)} failed:\n{done.stderr}")
