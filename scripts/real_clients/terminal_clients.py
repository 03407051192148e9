"""How to run each real client offline, with telemetry off, and how its tools are called."""

import json

from model_formats import ToolCall

DUMMY_KEY = "dummy-key-for-the-mock"


class TerminalClient:
    """What the four clients have in common. `name` is the one that `kodine install` takes."""

    name: str
    package: str
    command: tuple[str, ...]
    """Runs one turn with no terminal, on the prompt in stdin. The client's own tools may run."""
    tool_prefix: str
    has_hooks = True
    has_commands = True

    def configure(self, home, repository, url):
        """Writes the settings of a user who has no Kodine yet, and returns the variables."""
        raise NotImplementedError

    def kodine_call(self, prefix, tool, arguments):
        return ToolCall(prefix + tool, arguments)

    def shell_call(self, command):
        """A call of the client's own shell tool."""
        raise NotImplementedError

    def edit_calls(self, path, old, new):
        """The calls by which the client's own tools replace one line."""
        raise NotImplementedError


class ClaudeCode(TerminalClient):
    name = "claude-code"
    package = "@anthropic-ai/claude-code@2.1.358"
    command = (
        *("claude", "-p", "--permission-mode", "default", "--allowedTools"),
        "mcp__kodine,mcp__plugin_kodine_kodine,Bash,Edit",
    )
    tool_prefix = "mcp__kodine__"

    def configure(self, home, repository, url):
        _write(home / ".claude.json", json.dumps({"hasCompletedOnboarding": True}))
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            # Users of the hosted service have tool search, which another base URL turns off.
            "ENABLE_TOOL_SEARCH": "true",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def shell_call(self, command):
        return ToolCall("Bash", {"command": command})

    def edit_calls(self, path, old, new):
        edit = {"file_path": str(path), "old_string": old, "new_string": new}
        return [ToolCall("Read", {"file_path": str(path)}), ToolCall("Edit", edit)]


class Codex(TerminalClient):
    name = "codex"
    package = "@openai/codex@0.177.3"
    # The second flag stands for the user's one step at a terminal: to trust the hooks.
    command = ("codex", "exec", "--sandbox=danger-full-access", "--dangerously-bypass-hook-trust")
    tool_prefix = "mcp__kodine__"
    has_commands = False

    def configure(self, home, repository, url):
        lines = [
            'model_provider = "mock"',
            'approval_policy = "never"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "[model_providers.mock]",
            'name = "mock"',
            f'base_url = "{url}/v1"',
            'env_key = "MOCK_KEY"',
            'wire_api = "responses"',
            f'[projects."{repository}"]',
            'trust_level = "trusted"',
        ]
        _write(home / ".codex/config.toml", "\n".join(lines) + "\n")
        return {"MOCK_KEY": DUMMY_KEY}

    def kodine_call(self, prefix, tool, arguments):
        return self._script(prefix + tool, arguments)

    def shell_call(self, command):
        return self._script("exec_command", {"cmd": command})

    def edit_calls(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return [self._script("apply_patch", patch)]

    def _script(self, tool, arguments):
        """Codex's default model calls each tool from JavaScript, which must not return early."""
        call = f"text(await tools.{tool}({json.dumps(arguments)}))"
        return ToolCall("exec", f'// @exec: {{"yield_time_ms": 120000}}\n{call}')


class GeminiCli(TerminalClient):
    name = "gemini"
    package = "@google/gemini-cli@0.72.0"
    command = ("gemini", "--approval-mode", "yolo")
    tool_prefix = "mcp_kodine_"

    def configure(self, home, repository, url):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            # With a model named, no request is made to choose one.
            "model": {"name": "gemini-2.5-pro"},
        }
        _write(home / ".gemini/settings.json", json.dumps(settings, indent=2))
        return {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": DUMMY_KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def shell_call(self, command):
        return ToolCall("run_shell_command", {"command": command})

    def edit_calls(self, path, old, new):
        edit = {"file_path": str(path), "old_string": old, "new_string": new}
        return [ToolCall("replace", edit | {"instruction": "Change this line."})]


class OpenCode(TerminalClient):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    command = ("opencode", "run")
    tool_prefix = "kodine_"
    has_hooks = False
    has_commands = False

    def configure(self, home, repository, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
            "models": {"main": {}},
        }
        settings = {"model": "mock/main", "share": "disabled", "provider": {"mock": provider}}
        _write(home / ".config/opencode/opencode.json", json.dumps(settings, indent=2))
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {"OPENCODE_PURE": "1"} | {f"OPENCODE_DISABLE_{name}": "1" for name in features}


CLIENTS = {client.name: client for client in (ClaudeCode(), Codex(), GeminiCli(), OpenCode())}


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
