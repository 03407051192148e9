"""The effort option and the size of the context window, as an editor sees them."""

import pytest

from support.acp_client import Acp
from support.command import configure
from support.peer import RpcError
from support.scripted_model import Failure, ScriptedModel


class LoadingServer(ScriptedModel):
    """Fails its first listings, and then tells the window of one of its models."""

    is_loading = True

    def look_up(self, path, body):
        if self.is_loading:
            return Failure(503, "Loading model")
        return {"data": [{"id": "told", "context_length": 131_072}, {"id": "untold"}]}


def effort_of(reply):
    """The current value and the choices, or None without the option."""
    for option in reply["configOptions"]:
        if option["category"] == "thought_level":
            return option["currentValue"], " ".join(each["value"] for each in option["options"])
    return None


def test_the_effort_follows_the_model_and_a_guessed_window_is_said_and_mended(root):
    def pick(option, value):
        return effort_of(editor.ask("session/set_config_option", configId=option, value=value))

    def sizes():
        return [update["size"] for update in editor.updates("usage_update")]

    with LoadingServer(lambda request: "Done.") as server:
        models = {name: {} for name in ("told", "untold", "gpt-oss-20b")}
        models["told"] = {"options": {"reasoningEffort": "medium"}}
        provider = {"options": {"baseURL": server.base_url}, "models": models}
        agents = {"plan": {"model": "desk/gpt-oss-20b"}}
        configure({"model": "desk/told", "provider": {"desk": provider}, "agent": agents})
        with Acp(root) as editor:
            editor.new()
            every_level = "default none minimal low medium high xhigh max"
            assert effort_of(editor.opened) == ("default", every_level)
            editor.prompt("/effort")
            assert "is medium, as the entry of desk/told sets it" in editor.text()
            editor.prompt("One")
            editor.prompt("Two")
            server.is_loading = False
            editor.prompt("Three")
            assert sizes() == [32_768, 32_768, 131_072]
            assert editor.text().count("desk/told is unknown, so 32,768 tokens is a guess") == 1

            # A change of agent alone must not wait for an SDK that is loading.
            assert pick("mode", "plan") == ("default", every_level)
            pick("mode", "build")
            assert pick("effort", "max") == ("max", every_level)
            assert pick("mode", "plan") == ("high", "default low medium high")
            editor.prompt("Four")
            sent = [body for body in server.requests if body.get("tools")]
            assert sent[-1]["reasoning_effort"] == "high"
            editor.prompt("/effort")
            assert "This model's levels are low, medium, high," in editor.text()
            editor.prompt("/effort low")
            assert effort_of(editor.updates("config_option_update")[-1])[0] == "low"
            assert pick("mode", "build") == ("low", every_level)
            with pytest.raises(RpcError, match="Choose from"):
                pick("effort", "heroic")
            editor.ask("session/close")
            assert effort_of(editor.load(editor.session)) == ("low", every_level)
            assert pick("effort", "default") == ("default", every_level)
