"""Keeps a loaded Policy on disk, since loading takes several times as long as judging.

An entry serves only the same options, agent, environment and code, and only while no file that
the load looked at has changed. Entries lie in Kodine's data folder, which is guarded against
edits as the configuration is.
"""

import hashlib
import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import kodine
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.permissions.patterns import is_absolute
from kodine.permissions.policy import Policy
from kodine.workspace.allowed_shares import open_allowed_shares
from kodine.workspace.storage import cache_home, config_home, data_home, file_stamp
from kodine.workspace.system import pathnames
from kodine_cli.hook.private_files import remove_old, write_private

LIFETIME_SECONDS = 600
"""The end of what no stamp shows, such as a new match for a glob of `instructions`."""

_SECOND = 10**9
_CLASS = "$class"
_PERMISSIONS = "kodine.permissions."


class LoadedPolicy(NamedTuple):
    """What a hook needs of the configuration."""

    policy: Policy
    open_folders: list[Path]
    shapes_log: bool
    """Whether the settings bear on the activity log: they hold keys, or turn on `log.debug`."""


class _StampedSources(Sources):
    def stamps(self) -> dict[str, Any]:
        return {str(path): stamp for path, stamp in self._stamps.items()}


def load_policy(options: ConfigOptions, agent: str | None) -> LoadedPolicy:
    """Raises ConfigError if the configuration is broken, or has no such agent."""
    path = data_home() / "hook" / f"{_key(options, agent)}.json"
    # A missing or damaged entry is made anew.
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError, ImportError):
        entry = json.loads(path.read_bytes(), object_hook=_from_json)
        if _is_current(entry):
            open_allowed_shares([entry["policy"]])
            folders = list(map(Path, entry["open_folders"]))
            return LoadedPolicy(entry["policy"], folders, entry["shapes_log"])
    return _load_and_keep(options, agent, path)


def _key(options: ConfigOptions, agent: str | None) -> str:
    """Any variable can reach a rule through `{env:NAME}`, so the whole environment counts."""
    package = Path(kodine.__file__).parent
    # A checkout's code changes while its version stays the same.
    code = [*package.glob("config/*.py"), *package.glob("permissions/*.py"), Path(__file__)]
    facts = (
        kodine.__version__,
        sorted(map(str, map(file_stamp, code))),
        (options, options.root, options.work_tree, agent),
        (config_home(), cache_home()),
        sorted(os.environ.items()),
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _is_current(entry: dict[str, Any]) -> bool:
    if not 0 <= time.time() - entry["time"] < LIFETIME_SECONDS:
        return False
    for path, stamp in entry["stamps"].items():
        if file_stamp(Path(path)) != (stamp and tuple(stamp)):
            return False
    return all(pathnames.realpath(path) == real for path, real in entry["links"].items())


def _load_and_keep(options: ConfigOptions, agent: str | None, path: Path) -> LoadedPolicy:
    from kodine.config.loading import load
    from kodine.workspace.text import printable

    sources, started = _StampedSources(options.root), time.time_ns()
    config = load(options, sources)
    for warning in config.warnings:
        print(f"kodine: warning: {printable(warning)}", file=sys.stderr, flush=True)
    policy = config.agent(agent).policy if agent else config.policy
    shapes_log = config.settings.logs_in_full or any(config.settings.secrets())
    loaded = LoadedPolicy(policy, config.open_folders, shapes_log)
    stamps = sources.stamps()
    if all(_has_settled(stamp[0], started) for stamp in stamps.values() if stamp):
        entry = {
            "time": started / _SECOND,
            "stamps": stamps,
            "links": {name: pathnames.realpath(name) for name in _resolved_paths(policy)},
            "policy": policy,
            "open_folders": list(map(str, loaded.open_folders)),
            "shapes_log": loaded.shapes_log,
        }
        # Where nothing can be kept, each call loads the configuration.
        with suppress(OSError, TypeError):
            write_private(path, json.dumps(entry, default=_to_json).encode())
            remove_old(path.parent, LIFETIME_SECONDS)
    return loaded


def _has_settled(changed_at: int, read_at: int) -> bool:
    """Whether a later change must give a file another stamp, however coarse the disk's clock."""
    tick = 2 * _SECOND if changed_at % _SECOND == 0 else _SECOND // 50
    return read_at - changed_at > tick


def _resolved_paths(policy: Policy) -> set[str]:
    """The paths whose links were followed in loading. A link may lead elsewhere by now."""
    paths = set(policy.config_paths)
    for rule_set in policy.rule_sets + policy.inherited:
        for rule in rule_set.shared + rule_set.own:
            if rule.folders and rule.path_pattern and is_absolute(rule.path_pattern):
                written = os.path.expandvars(pathnames.plain_pattern(rule.pattern))
                written = pathnames.expanduser(written)
                paths.add(pathnames.join(rule.folders[0], written.replace("\0", "")))
    return paths


def _to_json(value: Any) -> dict[str, Any]:
    """A part of a Policy, with the name of its class."""
    named = {field.name: getattr(value, field.name) for field in fields(value)}
    return {_CLASS: [type(value).__module__, type(value).__name__], **named}


def _from_json(content: dict[str, Any]) -> Any:
    """The reverse of `_to_json`. It builds the plain data of `permissions`, and nothing else."""
    if _CLASS not in content:
        return content
    module, name = content.pop(_CLASS)
    kind = getattr(import_module(module), name) if module.startswith(_PERMISSIONS) else None
    if not (isinstance(kind, type) and is_dataclass(kind) and kind.__module__ == module):
        raise ValueError(f"{name} is no part of a Policy.")
    return kind(**{key: _with_tuples(value) for key, value in content.items()})


def _with_tuples(value: object) -> object:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
