"""The spellings of Windows and macOS, judged as text on any system."""

from random import Random

import pytest

from kodine.errors import ToolError
from kodine.permissions.dead_rules import dead_rule_warnings
from kodine.permissions.imported import PathRule
from kodine.permissions.policy import DEFAULT_RULES, Policy, RuleSet
from kodine.permissions.prefilter import Prefilter
from kodine.permissions.rules import Need, Rule
from kodine.workspace.system import macos_paths, pathnames, windows_paths
from kodine.workspace.system.file_urls import path_in_url
from support import respelling
from support.systems import needs_symlinks

VARIABLES = {"USERPROFILE": r"C:\Users\Ann"}


def on_windows(text, folder="C:/app"):
    if text.startswith("file:"):
        text = path_in_url(text, is_windows=True)
    return windows_paths.plain_path(windows_paths.from_git_bash(text), folder, ["desk"])


def rule(pattern, action="deny", key="read", root="C:/app/"):
    path_pattern = windows_paths.plain_pattern(pattern, VARIABLES)
    return Rule(key, pattern, action, "kodine.json", path_pattern, folders=(root,))


def policy_of(*rules, config_paths=()):
    return Policy((RuleSet(DEFAULT_RULES + rules),), config_paths=config_paths)


def action_on(path, policy, key="read", ignores_case=True):
    return policy.decide([Need(key, path, absolute=path, ignores_case=ignores_case)]).action


@pytest.mark.parametrize(
    ("plain", "spellings"),
    {
        "C:/app/d/a.env": [
            *(r"d\a.env", r".\d\\a.env", r"c:\app\d\a.env", r"C:d\a.env", r"\app\d\a.env"),
            *("d./a.env. .", r"..\..\..\app\d\a.env", "/c/app/d/a.env", "/cygdrive/c/app/d/a.env"),
            *("d/a.env::$DATA", "./d::$INDEX_ALLOCATION/a.env", "./d:$i30:$index_allocation/a.env"),
            *(r"\\?\C:\app\d\a.env", r"\\.\c:\app\d\a.env", r"\??\C:\app\d\a.env"),
            *(r"\\LOCALHOST\C$\app\d\a.env", r"\\127.0.0.1\c$\app\d\a.env"),
            *(r"\\Desk\c$\app\d\a.env", r"\\?\UNC\localhost\c$\app\d\a.env"),
            *("file:///C:/app/d/a.env", "file:///c%3A/app/d/a%2Eenv"),
        ],
        "//server/share/a": [
            *(r"\\Server\Share\a", r"\\?\unc\server\share\a", r"\\server\share\..\..\a"),
            "file://server/share/a",
        ],
        "//other/c$/a": [r"\\other\c$\a"],
        "D:/": ["d:\\", "/d", "D:/.."],
        "C:/app": ["", ".", "C:"],
        "C:/app/console/com10/.aux/null.py": ["console/com10/.aux/null.py"],
    }.items(),
)
def test_a_windows_path_has_one_plain_form(plain, spellings):
    assert {text: on_windows(text) for text in spellings} == dict.fromkeys(spellings, plain)


def test_paths_in_a_project_on_a_share_stay_on_that_share():
    for text, plain in (("a", "app/a"), (r"\a", "a"), ("../../../a", "a")):
        assert on_windows(text, "//server/share/app") == f"//server/share/{plain}"


@pytest.mark.parametrize(
    ("cause", "spellings"),
    {
        "reserves the name": [
            *("CON", "nul", "d/aux.txt", "prn.tar.gz", "COM1", "lpt9 .log", "com¹", "LPT³.x"),
            *("CONIN$", "conout$", "nul. ", "nul::$DATA", "con/a", r"\\?\C:\nul"),
        ],
        "names a device": [
            *(r"\\.\pipe\a", r"\\.\PhysicalDrive0", r"\\.\C:", "//./NUL", r"\??\pipe\a"),
            *(r"\\?\GLOBALROOT\Device\HarddiskVolume1\a", r"\\?\Volume{0}\a"),
        ],
        "hidden stream": ["a.env:note", "a.env:note:$DATA", "a.env:", "dir:x/a", "a.py::$EA"],
        "current on drive D:": ["D:a", "d:"],
        "dots and spaces": ["...", "a/.. /b", "a/ /b", "::$DATA"],
        "ambiguous": [r"\\?\C:\a.", r"\\.\C:\..\D:\a"],
        "no server and share": [r"\\server", "///a/b", r"\\server\..\a"],
    }.items(),
)
def test_what_has_no_one_spelling_is_refused(cause, spellings):
    for text in spellings:
        with pytest.raises(ToolError, match=cause):
            on_windows(text)


@pytest.mark.parametrize(
    ("path", "end"),
    [
        ("C:/app/far/a", "//server/share/d/a"),
        ("C:/app/src/up/a", "//server/share/d/a"),
        ("D:/junction/far", "//server/share/d"),
        ("//server/share/a", "//server/share/a"),
        *((path, None) for path in ("C:/", "C:/app/src/a", "D:/junction/a", "C:/app/loop/a")),
        ("C:/volume/far", "//other/b/"),
    ],
)
def test_a_link_to_a_share_is_found_without_a_look_at_that_share(path, end):
    links = {
        "C:/app/far": r"\\?\UNC\Server\Share\d",
        "C:/app/src/up": r"..\far",
        "C:/app/loop": "loop",
        "D:/junction": r"\\?\C:\app",
        "C:/volume": "\\\\?\\Volume{0}\\",
        "C:/volume/far": r"\\other\b",
    }

    def link_target(asked):
        assert not asked.startswith(("//", "C:/app/far/", "C:/app/src/up/", "D:/junction/"))
        return links.get(asked)

    assert windows_paths.path_on_share(path, link_target) == end


def test_a_new_name_must_be_one_that_windows_keeps_apart():
    names = ["a?.py", "a|b", "a\tb", "SECRET~1", "a~12.txt", "a.py~", "notes~1.backup", "é [1].py"]
    assert list(filter(windows_paths.why_unfit_for_new_file, names)) == names[:5]


@pytest.mark.parametrize(
    ("covered", "spared", "patterns"),
    [
        ("C:/app/private/k", "C:/app/public/k", [r"private\*", "PRIVATE", r"**\private\**"]),
        (
            "C:/secrets/k",
            "D:/secrets/k",
            [
                *(r"C:\secrets\*", "c:/SECRETS/*", "/c/secrets/*", "//c/secrets/*"),
                *("//C:/secrets/*", r"\\?\C:\secrets\*", r"C:\\secrets\\*"),
            ],
        ),
        (
            "C:/Users/Ann/.ssh/id",
            "C:/Users/Bob/.ssh/id",
            [r"%USERPROFILE%\.ssh\*", "%userprofile%/.ssh", r"$env:UserProfile\.ssh\*"],
        ),
        ("//server/share/k", "//server/b/k", [r"\\Server\Share\*", r"\\?\UNC\server\share\*"]),
        ("D:/a/k.pem", "D:/a/k.txt", ["/**/*.pem", "*.PEM"]),
    ],
)
def test_patterns_hold_as_people_write_them_on_windows(covered, spared, patterns):
    for pattern in patterns:
        for action, otherwise in (("deny", "allow"), ("ask", "allow"), ("allow", "deny")):
            policy = policy_of(rule("*", otherwise), rule(pattern, action))
            assert action_on(covered, policy) == action, pattern
            assert action_on(spared, policy) == otherwise, pattern
            assert Prefilter(policy, ["read"], None).may_match(covered), pattern


def test_a_limit_holds_for_both_unicode_forms_even_where_they_are_two_files():
    for pattern, path in (("caf\u00e9/*", "cafe\u0301/k"), ("cafe\u0301/*", "caf\u00e9/k")):
        denying = policy_of(rule(pattern, root="/app/"))
        assert action_on(f"/app/{path}", denying, ignores_case=False) == "deny"
        assert Prefilter(denying, ["read"], None).may_match(f"/app/{path}")
        allowing = policy_of(rule("*"), rule(pattern, "allow", root="/app/"))
        assert action_on(f"/app/{path}", allowing, ignores_case=False) == "deny"


def test_a_pattern_that_cannot_match_a_path_is_reported():
    def warning(*rules):
        return "".join(dead_rule_warnings(rules))

    assert "single backslash" in warning(rule("C:secrets*"))
    assert "single backslash" in warning(rule("private\new"))
    assert "%NOWHERE% is not set" in warning(rule(r"%NOWHERE%\*"))
    assert "only Windows" in warning(Rule("read", r"private\*", "deny", "kodine.json"))
    assert "comes later" in warning(rule(r"private\*"), rule("private/*", "allow"))
    assert warning(rule(r"private\*"), rule(r"C:\a\*"), rule(r"dir a\*", key="bash")) == ""


@pytest.mark.parametrize("system", ["Windows", "macOS"])
@pytest.mark.parametrize(
    ("key", "path", "action"),
    [
        ("read", "private/deep/key.txt", "deny"),
        ("read", "Ärger/é.txt", "deny"),
        ("read", "vault/é.pem", "deny"),
        ("read", "src/prod.env", "ask"),
        ("edit", ".git/hooks/pre-commit", "ask"),
        ("edit", "src/AGENTS.md", "ask"),
        ("edit", "kodine.json", "ask"),
        ("edit", "src/main.py", "allow"),
    ],
)
def test_every_spelling_of_a_path_gets_the_same_answer(system, key, path, action):
    root = "C:/Users/Zoë/app" if system == "Windows" else "/Users/Zoë/app"
    policy = policy_of(
        *(rule(pattern, root=f"{root}/") for pattern in (r"private\*", "A\u0308rger/*")),
        PathRule("read", "vault/é.*", "deny", "settings.json", globs=(f"{root}/vault/é.*",)),
        config_paths=(f"{root}/kodine.json",),
    )
    prefilter, random = Prefilter(policy, [key], None), Random(20)
    for _ in range(60):
        if system == "Windows":
            text = respelling.for_windows([[name] for name in path.split("/")], root, random)
            plain = on_windows(text, root)
        else:
            text = respelling.for_macos(f"{root}/{path}", random)
            plain = macos_paths.without_data_volume(text)
        assert action_on(plain, policy, key) == action, text
        assert action != "deny" or prefilter.may_match(plain), text


def test_the_ways_of_macos_that_hide_a_name_are_refused():
    for path in ("/.vol/16/2", "/.NOFOLLOW/a", "/.resolve/1/a", "/app/.env/..namedfork/rsrc"):
        with pytest.raises(ToolError, match="ordinary path"):
            macos_paths.check_ordinary(path)
    macos_paths.check_ordinary("/app/.vol/.file")


@needs_symlinks
def test_the_usual_path_is_taken_only_where_it_leads_to_the_same_place(tmp_path):
    for folder in ("data/Users", "data/own", "own"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "Users").symlink_to("data/Users", target_is_directory=True)
    top = tmp_path.as_posix()
    for below, is_shown in (("Users/new/file", True), ("own/file", False), ("gone/a", False)):
        long, usual = f"{top}/data/{below}", f"{top}/{below}"
        assert pathnames.through_firmlink(long, usual) == (usual if is_shown else long)
