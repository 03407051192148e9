"""An editor's additional folders and system prompt, and what its terminal reports."""

import signal

import pytest

from support.acp_client import Acp
from support.command import write
from support.peer import RpcError
from support.stage import is_from, results_of, system_of


def prompt_of(mode, text="Answer in French."):
    return {"mode": mode, "content": [{"type": "text", "text": text}]}


def test_additional_folders_and_the_system_prompt(root, stage, tmp_path):
    lib = tmp_path / "lib"
    write(
        root, {"a.py": "def total(): ...", "kodine.json": {"permission": {"read": {"p/*": "deny"}}}}
    )
    write(lib, dict.fromkeys(["b.py", ".env", "p/x", "q/x", "r/x"], "total()"))
    write(lib, {"kodine.json": {"permission": {"read": {"q/*": "deny"}}}})
    write(lib, {".claude/settings.json": {"permissions": {"deny": ["Read(/r/**)"]}}})
    read = ("read_file", {"path": f"{lib}/b.py"})

    with Acp(root) as editor:

        def results(*calls):
            stage.plays(list(calls), "Done.")
            editor.prompt("Go")
            return results_of(stage.turns[-1])[-len(calls) :]

        def listed():
            [session] = editor.request("session/list")["sessions"]
            return session["additionalDirectories"]

        offered = editor.info["agentCapabilities"]["sessionCapabilities"]
        assert (
            offered["additionalDirectories"] == {} and "override" in offered["systemPrompt"]["mode"]
        )
        for wrong in (
            {"additionalDirectories": ["lib"]},
            {"additionalDirectories": [f"{lib}/b.py"]},
            {"systemPrompt": prompt_of("prepend")},
            {"systemPrompt": {"mode": "append", "content": []}},
        ):
            with pytest.raises(RpcError, match=next(iter(wrong))):
                editor.new(**wrong)

        editor.new(additionalDirectories=[str(lib)], systemPrompt=prompt_of("append"))
        shown, found, references, _, *denied = results(
            read,
            ("search_files", {"pattern": "total", "path": str(lib)}),
            ("find_references", {"symbol": "total"}),
            ("edit_file", {"path": f"{lib}/b.py", "old_string": "total", "new_string": "sum"}),
            *(("read_file", {"path": f"{lib}/{name}/x"}) for name in "pqr"),
        )
        assert editor.permissions == [] and listed() == [str(lib)]
        assert shown == "1\ttotal()" and found.count("total()") == 1
        assert f"{lib.as_posix()} was not searched" in references
        assert [text.startswith("Denied") for text in denied] == [True] * 3
        system = system_of(stage.turns[-1])
        assert is_from(stage.turns[-1], "build") and lib.as_posix() in system and "French" in system
        assert (lib / "b.py").read_text() == "sum()"
        editor.prompt("/undo")
        assert (lib / "b.py").read_text() == "total()"

        write(lib, {"c.py": "def helper(): ..."})
        refused, *missed = results(
            ("rename_symbol", {"file": f"{lib}/c.py", "line": 1, "new_name": "h"}),
            ("search_files", {"pattern": "helper"}),
            ("replace_in_files", {"pattern": "helper", "replacement": "h"}),
            ("list_files", {"pattern": "c.py"}),
        )
        assert "is not indexed" in refused
        assert [f"{lib.as_posix()} was not searched" in text for text in missed] == [True] * 3

        stage.plays([("task", {"subagent_type": "general", "prompt": "Look"})], [read], "a", "b")
        editor.prompt("Go")
        assert results_of(stage.asked("general")[-1]) == [shown] and editor.permissions == []
        results(("read_file", {"path": f"{lib}/.env"}))
        results(("write_file", {"path": f"{lib}/AGENTS.md", "content": ""}))
        assert len(editor.permissions) == 2

        editor.ask("session/resume", cwd=str(root), systemPrompt=prompt_of("override", "Be brief."))
        assert "total" not in results(read)[0]
        assert len(editor.permissions) == 3 and listed() == []
        system = system_of(stage.turns[-1])
        assert system.startswith("Be brief.\n\n# Environment") and lib.as_posix() not in system


def test_a_cut_output_and_a_signal_are_reported(root, stage):
    statuses = [
        {"exitCode": 1, "signal": signal.strsignal(signal.SIGSEGV)},
        {"signal": "SIGTERM"},
        {"exitCode": 1, "signal": "Speicherzugriffsfehler"},
    ]
    handlers = {
        "terminal/create": lambda params: {"terminalId": "t"},
        "terminal/wait_for_exit": lambda params: statuses.pop(0),
        "terminal/output": lambda params: {"output": "start", "truncated": True},
        "terminal/release": lambda params: {},
    }
    stage.plays([("run_command", {"command": f"echo {word}"}) for word in "abc"], "Done.")
    with Acp(root, offers={"terminal": True}, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Go")
    crashed, killed, other = results_of(stage.turns[-1])
    assert crashed.startswith("start\n[The editor kept only a part") and "signal 11" in crashed
    assert "signal 15" in killed and "Speicherzugriffsfehler" in other
