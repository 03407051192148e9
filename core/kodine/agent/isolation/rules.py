"""Judges a call in a task's worktree as if it were made in the project itself."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path

from kodine.permissions.grants import Grant
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Decision, Need, Rule, Ruling
from kodine.workspace.paths import Workspace

_OUTSIDE = "external_directory"
_LATER = "worktree isolation, which asks about the whole patch instead"
_OWN_COPY = "worktree isolation: name the file by a relative path, which leads to your own copy"


@dataclass(frozen=True)
class WorktreePolicy(Policy):
    """The same rules by relative path, with the user's own checkout out of reach."""

    workspace: Workspace | None = None

    def decide(self, needs: Iterable[Need], grants: Collection[Grant] = ()) -> Decision:
        rulings = (ruling for need in needs for ruling in self._judge(need, grants))
        return Decision(tuple(dict.fromkeys(rulings)))

    def _judge(self, need: Need, grants: Collection[Grant]) -> Iterator[Ruling]:
        workspace, path = self.workspace, need.absolute
        assert workspace is not None
        if path and (counterpart := workspace.in_original(path)):
            as_in_project = replace(need, absolute=counterpart)
            for ruling in super().decide([as_in_project], grants).rulings:
                # A guarded file can steer git or a hook before any patch is shown.
                if need.key == "edit" and ruling.action == "ask" and ruling.rule.kind != "guard":
                    yield Ruling(need, Rule("edit", "*", "allow", _LATER))
                else:
                    yield Ruling(need, ruling.rule)
        elif path and need.key == _OUTSIDE and _is_borrowed(path, workspace):
            yield Ruling(need, Rule(_OUTSIDE, "*", "allow", "the project's dependencies"))
        elif path and need.key in ("edit", _OUTSIDE) and _is_the_users(path, workspace):
            yield Ruling(need, Rule(need.key, "*", "deny", _OWN_COPY))
        else:
            yield from super().decide([need], grants).rulings
            if why := _way_out(need):
                source = f"worktree isolation, since {why}"
                question = Ruling(need, Rule(need.key, "*", "ask", source, kind="guard"))
                if not any(grant.answers(question) for grant in grants):
                    yield question


def for_workspace(policy: Policy, workspace: Workspace) -> Policy:
    """The policy to use in this workspace, which may be a task's worktree."""
    if workspace.original is None:
        return policy
    values = {field.name: getattr(policy, field.name) for field in fields(Policy)}
    return WorktreePolicy(**values, workspace=workspace)


def _way_out(need: Need) -> str | None:
    """How a call that names none of the user's files may still change something of theirs."""
    if need.key == "bash" and need.words:
        from kodine.agent.isolation.shared_state import what_is_shared

        return what_is_shared(need.words)
    # Another server's tool has a key of its own, and "edit" among its names if it writes.
    if not need.absolute and need.key != "backlog" and "edit" in need.names:
        return "another MCP server works on the user's own files"
    return None


def _is_borrowed(path: str, workspace: Workspace) -> bool:
    return any(map(Path(path).is_relative_to, workspace.borrowed_folders))


def _is_the_users(path: str, workspace: Workspace) -> bool:
    """Whether the path is in a checkout that the worktree was copied from, or borrowed from one."""
    original = workspace.original
    if original is None:
        return False
    is_inside = original.work_tree is not None and Path(path).is_relative_to(original.work_tree)
    return is_inside or _is_borrowed(path, workspace) or _is_the_users(path, original)
