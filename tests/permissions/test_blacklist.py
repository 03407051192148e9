import shlex

import pytest

from kodine.permissions.blacklist import find_match

DEFAULTS = ("git reset --hard", "git clean -f", "git push --force", "git push -f", "rm -rf")


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("git reset --hard HEAD~3", "git reset --hard"),
        ("git reset -q --hard", "git reset --hard"),
        ("git reset HEAD~1 --hard", "git reset --hard"),
        ("git -C sub reset --hard", "git reset --hard"),
        ("git --git-dir=x -c a=b reset --har", "git reset --hard"),
        ("GIT Reset --HARD", "git reset --hard"),
        ("cd core && git reset --hard", "git reset --hard"),
        ("git clean -xdf", "git clean -f"),
        ("git clean --force", "git clean -f"),
        ("git push origin main --force", "git push --force"),
        ("git push -uf origin main", "git push --force"),
        ("git push origin +main", "git push --force"),
        ("rm -fr d", "rm -rf"),
        ("rm -rvf d", "rm -rf"),
        ("rm -r -f d", "rm -rf"),
        ("rm d -Rf", "rm -rf"),
        ("rm --recursive --force d", "rm -rf"),
        ("sudo -u x /bin/rm -rf d", "rm -rf"),
        ("docker exec web rm -rf d", "rm -rf"),
        ("ssh host 'cd a&&rm -rf d'", "rm -rf"),
        ("ssh host \"bash -c 'rm -rf d'\"", "rm -rf"),
        ('ssh host "rm -rf \'d"', "rm -rf"),
        ("parallel 'cd a && rm -rf d'", "rm -rf"),
        pytest.param(f"ssh host '{'true; ' * 3000}rm -rf d'", "rm -rf", id="long script"),
    ],
)
def test_the_defaults_match(command, pattern):
    assert find_match(DEFAULTS, shlex.split(command)) == pattern


@pytest.mark.parametrize(
    "command",
    [
        "",
        "rm build && grep -rf x",
        "ssh host 'rm build&&grep -rf x'",
        "rm -r d",
        "rm -f a-rf",
        "farm -rf x",
        "grep -rf x rm",
        "grep -rn 'rm -rf' .",
        "git commit -m 'git reset --hard'",
        "git reset --soft HEAD~1",
        "git log reset --hard",
        "git clean -n",
        "git push --force-with-lease",
        "git push --follow-tags origin fix-f",
    ],
)
def test_the_defaults_leave_other_commands_alone(command):
    assert find_match(DEFAULTS, shlex.split(command)) is None


@pytest.mark.parametrize(
    ("pattern", "command", "matches"),
    [
        ("git push --force*", "git push --force-with-lease", True),
        ("git push --force*", "git push origin", False),
        ("git restore .", "git restore --worktree ./", True),
        ("git restore .", "git restore a.py", False),
        ("git checkout -- .", "git checkout HEAD -- .", True),
        ("kubectl delete", "kubectl -n prod delete pod a", True),
        ("kubectl delete", "kubectl get delete", False),
        ("Docker  System prune", "docker system prune -a", True),
        ("find -delete", "find . -name a -delete", True),
        ("find -delete", "find . -depth -ls -type f", False),
        ("deploy*.sh", "bash scripts/deploy-prod.sh", True),
        ("cat [ab]*", "cat a", False),
        ("DROP TABLE", "psql -c 'drop table a'", True),
        ("--no-verify", "git commit --no-verify", True),
        ("  ", "ls", False),
    ],
)
def test_a_users_pattern(pattern, command, matches):
    assert find_match([pattern], shlex.split(command)) == (pattern if matches else None)
