import pytest

from support.command import git, write

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": "class Cart:\n    def total(self):\n        return 1\n",
    "shop/secrets/key.txt": "hunter2\n",
    "app/main.py": "from shop.cart import Cart\n\n\ndef run():\n    return Cart().total()\n",
    "tests/test_cart.py": "from shop.cart import Cart\n\n\ndef test_it():\n    Cart().total()\n",
    "docs/style.md": "Use tabs.\n",
}


@pytest.fixture
def repo(root):
    """A git repository with one commit."""
    write(root, SHOP)
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    return root


@pytest.fixture
def shop(repo):
    """A subfolder of the repository."""
    return repo / "shop"


@pytest.fixture
def add_worktree(repo):
    def add(place=".claude/worktrees/w"):
        git(repo, "worktree", "add", "-q", "--detach", place)
        return (repo / place).resolve()

    return add
