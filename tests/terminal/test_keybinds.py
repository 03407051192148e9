import pytest

from kodine_cli.chat.keybinds import DEFAULTS, Keybinds


@pytest.mark.parametrize(
    ("text", "sequences"),
    [
        ("<leader>down", [("c-x", "down")]),
        ("<Leader>+Down", [("c-x", "down")]),
        ("Ctrl+G, f2", [("c-g",), ("f2",)]),
        ("shift+tab,alt+return", [("s-tab",), ("escape", "c-m")]),
        ("ctrl+shift+left,<leader>shift+a", [("c-s-left",), ("c-x", "A")]),
        ("none", []),
    ],
)
def test_spellings(text, sequences):
    binds = Keybinds.of({"switch_agent": text})
    assert (binds.sequences["switch_agent"], binds.warnings) == (sequences, [])


@pytest.mark.parametrize("text", ["", "ctrl+", "super+k", "shift+enter", "tabb", "<leader>"])
@pytest.mark.parametrize("action", ["leader", "session_parent"])
def test_a_bad_key_warns_and_keeps_the_default(action, text):
    binds = Keybinds.of({action: text})
    assert binds.labels(action) == DEFAULTS[action]
    assert [f"keybinds.{action}" in warning for warning in binds.warnings] == [True]


def test_no_leader_unbinds_the_keys_that_need_one():
    assert Keybinds.of({"leader": "none"}).labels("app_exit") == "ctrl+d"
