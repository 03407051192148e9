"""Claude Code's deny and ask rules, as they hold in Kodine's tools."""

import json

import pytest

from kodine import open_project
from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.permissions.rules import Need
from support.command import configure, git, kodine, write
from support.systems import IS_WINDOWS, needs_symlinks

SETTINGS = ".claude/settings.json"


def denying(*entries, **lists):
    return {"permissions": {"deny": list(entries), **lists}}


def loaded(folder, **options):
    return load(ConfigOptions(folder, **options), Sources(folder))


def on_path(config, path, key="read"):
    need = Need(key, path.as_posix(), absolute=path.as_posix())
    return config.agent("build").policy.decide([need]).action


def on(config, key, target):
    return config.agent("build").policy.decide([Need(key, target)]).action


# Claude Code 2.1.358 refuses to read the first paths of each row, and reads the others.
PATHS = [
    (["./private/**"], "private/n s/private/n PRIVATE/n t/private", "privateer/n"),
    (["./a.key"], "a.key s/a.key", "b.key"),
    (["/top/**", "/one"], "top/n one", "s/top/n s/one"),
    (["docs/*.md"], "docs/a.md", "docs/s/a.md s/docs/a.md"),
    (["*.pem", "!ok.pem"], "k.pem s/k.pem K.PEM", "ok.pem s/ok.pem"),
    (["build/"], "build/n s/build/n", "t/build"),
    (["x/y/**"], "x/y/n", "s/x/y/n"),
    (["~/hs/**", "~/rc"], "../home/hs/n ../home/rc", "../home/s/hs/n ../home/s/rc rc"),
    (["f[0-9].txt"], "f1.txt", "fa.txt"),
    (["vault/**", "!vault/pub"], "vault/pub", "pub"),
    (["flat/*", "!flat/pub"], "flat/n flat/d/n", "flat/pub s/flat/n"),
    (["**/deep/*.c", "m/**/z"], "s/deep/a.c m/z m/a/b/z", "deep/s/a.c"),
    (["/ROOT/abs"], "abs", "s/abs"),
]


def test_path_patterns_match_as_in_claude_code(root):
    for patterns, denied, allowed in PATHS:
        # Claude Code writes `C:/a` as `/c/a`.
        top = "/" + root.as_posix().replace(":", "").removeprefix("/")
        entries = [f"Read({pattern.replace('ROOT', top)})" for pattern in patterns]
        write(root, {SETTINGS: denying(*entries)})
        config = loaded(root)
        expected = dict.fromkeys(denied.split(), "deny") | dict.fromkeys(allowed.split(), "allow")
        found = {name: on_path(config, (root / name).resolve()) for name in expected}
        assert found == expected, patterns


@needs_symlinks
def test_each_file_has_its_own_anchor_and_no_other_file_reopens_a_path(root, home, tmp_path):
    git(root, "init", "-q")
    write(home, {SETTINGS: denying("Read(/notes/**)", "Read(*.pem)", "Read(~/linked/**)")})
    write(root, {SETTINGS: denying("Read(!a.pem)"), "sub/f": "", "../real/f": ""})
    write(root, {".claude/settings.local.json": denying("Edit(/gen/**)", r"Read(\[x\]/a)")})
    (home / "linked").symlink_to(tmp_path / "real")
    config = loaded(root / "sub", is_root_fixed=False)
    denied = [home / ".claude/notes/a", root / "a.pem", tmp_path / "real/f", root / "[x]/a"]
    assert {on_path(config, path) for path in denied} == {"deny"}
    assert {on_path(config, root / name) for name in ("notes/a", "gen/a", "x/a")} == {"allow"}
    assert on_path(config, root / "gen/a", "edit") == "deny"
    assert on_path(loaded(root / "sub"), root / "gen/a", "edit") == "deny"

    git(root, "commit", "-q", "--allow-empty", "-m", "Start")
    git(root, "worktree", "add", "-q", str(tmp_path / "other"))
    assert on_path(loaded(tmp_path / "other"), tmp_path / "other/gen/a", "edit") == "deny"


def test_commands_hosts_agents_and_servers(root):
    entries = ["Bash(git push:*)", "Bash(rm *)", "Bash(make clean)", "Agent(Explore)", "mcp__web"]
    entries += ["WebFetch(domain:Bad.example)", "WebFetch(domain:*.x.example)", "mcp__db__drop"]
    write(root, {SETTINGS: denying(*entries, ask=["Bash(git *)"], allow=["Bash(rm a)"])})
    config = loaded(root)
    for key, target, action in [
        ("bash", "git push", "deny"),
        ("bash", "git push origin main", "deny"),
        ("bash", "git pushy", "ask"),
        ("bash", "rm a", "deny"),
        ("bash", "rmdir a", "allow"),
        ("bash", "make clean", "deny"),
        ("bash", "make clean all", "allow"),
        ("webfetch", "http://bad.example.:8080/a", "deny"),
        ("webfetch", "https://www.bad.example/", "allow"),
        ("webfetch", "https://good.example/?bad.example", "allow"),
        ("webfetch", "https://a.b.x.example/", "deny"),
        ("webfetch", "https://x.example/", "allow"),
        ("task", "explore", "deny"),
        ("task", "general", "allow"),
        ("web_open", "*", "deny"),
        ("web_search", "*", "allow"),
        ("db_drop", "*", "deny"),
        ("db_query", "*", "allow"),
    ]:
        assert on(config, key, target) == action, target


@pytest.mark.anyio
async def test_the_tools_obey_them_live_whatever_kodine_allows(root):
    rules = {"*": "allow", "read": {"private/*": "allow"}}
    configure({"permission": rules, "agent": {"build": {"permission": rules}}})
    write(root, {"private/n.py": "def needle_b(): ...", "a.py": "def needle_a(): ..."})
    async with open_project(root, agent="build") as project:

        async def text(tool, **arguments):
            return (await project.call(tool, arguments)).text

        assert "needle_b" in await text("read_file", path="private/n.py")
        write(root, {SETTINGS: denying("Read(./private/**)", "Bash(touch:*)", "Write(a.py)")})
        refusal = await text("read_file", path="private/n.py")
        assert f'"deny": ["Read(./private/**)"] ({root / SETTINGS})' in refusal
        for found in (
            await text("search_files", pattern="needle"),
            await text("list_files", recursive=True),
        ):
            assert "a.py" in found and "n.py" not in found and "left out" in found
        for refusal in (
            await text("write_file", path="private/new", content=""),
            await text("edit_file", path="a.py", old_string="needle", new_string="pin"),
            await text("run_command", command="cat private/n.py"),
            await text("run_command", command="bash -c 'touch x'"),
        ):
            assert refusal.startswith("Denied")
        assert "guard on configuration" in await text("write_file", path=SETTINGS, content="{}")

        write(root, {SETTINGS: '{"permissions": {"deny": ['})
        assert (await text("read_file", path="private/n.py")).startswith("Denied")
    assert "Its rules are not in effect" in loaded(root).warnings[0]


@pytest.mark.parametrize(
    "permissions",
    [
        '{"allow": ["Read(a)"] "deny": ["Bash(rm *)" "Read(f[0-9])"]}, "x": ["Read(b)"]',
        '{"deny": [\n// "Read(a)",\n"Bash(ls\n"Read(f[0-9])",\n"allow": ["Read(b)"',
        '{"deny": "Read(f[0-9])", "allow": ["Read(a)"]}',
        '{"deny": ["Read(f[0-9])"], "ask": true}',
    ],
)
def test_a_file_that_is_broken_at_the_start_still_denies(root, permissions):
    write(root, {SETTINGS: f'{{"permissions": {permissions}}}'})
    config = loaded(root)
    assert [on_path(config, root / name) for name in ("f1", "a", "b")] == ["deny", "allow", "allow"]
    assert "others may be missing" in config.warnings[0]


def test_whole_tools_and_turning_the_import_off(root):
    def bans():
        policy = loaded(root).policy
        tools = {"bash": "run_command", "grep": "search_files", "lsp": "find_symbols"}
        return [name for key, name in tools.items() if policy.ban_on(key, name)]

    write(root, {SETTINGS: denying("Bash", "Grep", "Read(a)", "mcp__kodine", "mcp__*")})
    write(root, {"kodine.json": {"imports": {"claude_rules": False}}})
    assert bans() == ["run_command"]
    assert on_path(loaded(root, trust=True), root / "a") == "allow"
    configure({"imports": {"claude_rules": "patterns"}})
    assert bans() == [] and on_path(loaded(root), root / "a") == "deny"


def test_files_that_appear_later_are_noticed_and_guarded(root, home):
    for path in (root / SETTINGS, root / ".claude/settings.local.json", home / SETTINGS):
        config = load(ConfigOptions(root), sources := Sources(root))
        assert on_path(config, path, "edit") == "ask"
        write(root, {path: {}})
        assert sources.have_changed()


def test_doctor_names_each_entry_that_is_not_in_force(root):
    odd = ["Bash(curl * | sh)", "Read({a,b}.txt)", "WebFetch(http://x)", "Agent(model:opus)"]
    odd += ["Bash(run_in_background:true)", "Grep", "Read(", 7]
    odd += [] if IS_WINDOWS else ["PowerShell(rm *)"]
    write(root, {SETTINGS: denying("Read(a)", *odd), ".mcp.json": {"mcpServers": {"s": {}}}})
    findings = json.loads(kodine(root, "doctor", "--json").stdout)
    holding, *notes = [finding["text"] for finding in findings if finding["check"] == "rules"]
    assert holding == f"{root / SETTINGS}: 1 rule holds in Kodine's tools."
    assert [json.dumps(e) in note for e, note in zip(odd, notes, strict=True)] == [True] * len(odd)
    assert [finding["text"] for finding in findings if finding["check"] == "servers"] == [
        f"s in {root / '.mcp.json'} is not in force: it waits for `kodine trust`."
    ]
