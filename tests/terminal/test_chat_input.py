"""What the chat makes of typed text: saved prompts, dropped images, completions and answers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kodine.workspace.storage import data_home
from kodine_cli.chat.clipboard import code_blocks
from kodine_cli.chat.completion import best_matches
from kodine_cli.chat.dropped_images import dropped_images
from kodine_cli.chat.prompt_history import MAX_PROMPTS, PromptHistory
from kodine_cli.typed_answers import is_reason
from support.command import write
from support.systems import HAS_FILE_MODES, needs_posix

ESCAPES = needs_posix("terminals that escape with a backslash")


def test_two_chats_share_a_private_and_bounded_history(root, home):
    PromptHistory(root).save("first")
    (path,) = data_home().glob("projects/*/prompts.json")
    write(path.parent, {path.name: {"format": 1, "prompts": list(map(str, range(MAX_PROMPTS)))}})
    prompts = [f"two\nlines {n}" for n in range(6)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda text: PromptHistory(root).save(text), [*prompts, "x" * 10_001]))
    saved = PromptHistory(root).load_history_strings()
    assert (sorted(saved[:6]), len(saved), saved[-1]) == (prompts, MAX_PROMPTS, "6")
    if HAS_FILE_MODES:
        assert path.stat().st_mode & 0o077 == 0
    assert PromptHistory(home).load_history_strings() == []


def test_a_damaged_history_is_reported_and_left_as_it_is(root, caplog):
    PromptHistory(root).save("first")
    (path,) = data_home().glob("projects/*/prompts.json")
    path.write_text("{")
    history = PromptHistory(root)
    assert history.load_history_strings() == []
    history.save("second")
    assert (path.read_text(), len(caplog.messages)) == ("{", 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a b.png", "What's wrong in 'HOME/a b.png'?"),
        ("a b.PNG", 'see"? "HOME/a b.PNG"'),
        pytest.param(
            "a (1)\u202fpm.jpg", "see HOME/a\\ \\(1\\)\u202fpm.jpg, please", marks=ESCAPES
        ),
        pytest.param("it's.gif", "'HOME/it'\\''s.gif' ", marks=ESCAPES),
        ("é b.webp", "URL/%C3%A9%20b.webp"),
        ("a b.jpeg", "look:\nHOME/a b.jpeg"),
        ("a.png", "~/a.png and HOME/a.png"),
    ],
)
def test_a_dropped_image_is_found_however_its_path_is_written(home, name, text):
    write(home, {name: b""})
    text = text.replace("URL", home.as_uri()).replace("HOME", str(home))
    assert dropped_images(text) == [(home / name).as_posix()]


def test_other_paths_stay_text(home):
    write(home, {"a.png": b"", "a.txt": b""})
    others = f"{home}/a.txt {home}/gone.png @{home}/a.png file://host{home}/a.png /\0.png a.png"
    assert dropped_images(others) == []


def test_completion_takes_letters_in_order_and_puts_the_closest_first():
    names = ["s/g/n/r.py", "tests/test_signer.py", "src/Signer.py", "a]^\\.py", "a" * 200]
    assert best_matches(names, "sgnr") == ["src/Signer.py", "tests/test_signer.py", "s/g/n/r.py"]
    assert best_matches(names, "]^\\") == ["a]^\\.py"]
    assert best_matches(names, "a" * 100 + "b") == []


def test_code_blocks_lose_only_the_indent_of_their_list():
    reply = "1. Run\n   ```sh\n   a \\\n     b\n   ```\n\n````md\n```\n\tx\n```\n````"
    assert code_blocks(reply) == ["a \\\n  b", "```\n\tx\n```"]


def test_which_words_are_a_reason():
    typed = ["no, use pnpm", "yarn", "always ask", "No", "YES", "yes please", "ok", "q", ""]
    assert list(filter(is_reason, typed)) == typed[:3]
