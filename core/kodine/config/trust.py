"""Remembers which parts of a project's own configuration the user has trusted."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.storage import Record, project_data

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ProjectRule:
    text: str
    loosens: bool
    """Whether it can allow more than the user's own configuration does."""


@dataclass(frozen=True)
class FolderTrust:
    """Everything in one folder's configuration that bears on trust."""

    root: Path
    settings: Mapping[str, Any]
    rules: tuple[ProjectRule, ...]

    @property
    def parts(self) -> list[str]:
        """What waits for trust, as shown to the user."""
        values = {label: _shown(value) for label, value in self.settings.items()}
        return [*(f"{label}{value}" for label, value in values.items()), *self.loosening_rules]

    @property
    def loosening_rules(self) -> list[str]:
        return [rule.text for rule in self.rules if rule.loosens]

    def record(self) -> dict[str, Any]:
        labelled = {k.replace(f"{self.root}/", ""): value for k, value in self.settings.items()}
        settings = json.dumps(labelled, sort_keys=True, default=str)
        return {
            "root": str(self.root),
            "settings": hashlib.sha256(settings.encode()).hexdigest(),
            "rules": [rule.text for rule in self.rules],
        }

    def is_covered_by(self, trusted: Mapping[str, Any]) -> bool:
        """Adding a rule that only tightens keeps trust. Any other change withdraws it."""
        if self.settings and trusted.get("settings") != self.record()["settings"]:
            return False
        if not any(rule.loosens for rule in self.rules):
            return True
        remaining = list(trusted.get("rules", ()))
        for rule in self.rules:
            if remaining and remaining[0] == rule.text:
                del remaining[0]
            elif rule.loosens:
                return False
        return not remaining

    def keep(self) -> None:
        trust_record(self.root).update(lambda old: self.record())


@dataclass(frozen=True)
class TrustRequest:
    """What the user is asked to trust. Each folder's configuration has a record of its own."""

    folders: tuple[FolderTrust, ...]
    """From the root downwards. Never empty."""

    @property
    def parts(self) -> list[str]:
        return [part for folder in self.folders for part in folder.parts]

    @property
    def question(self) -> str:
        parts = "".join(f"\n- {ascii(part)[1:-1]}" for part in self.parts)
        places = " and ".join(ascii(str(folder.root))[1:-1] for folder in self.folders)
        return (
            f"Trust the Kodine configuration in {places}? It can run "
            f"programs, send data to other servers and loosen your rules. It asks for:{parts}"
        )

    @property
    def notice(self) -> str:
        labels = [label for f in self.folders for label in (*f.settings, *f.loosening_rules)]
        listed = "; ".join(labels[:5]) + (f"; {len(labels) - 5} more" if len(labels) > 5 else "")
        return (
            f"This project is not trusted, so part of its configuration is not in effect: {listed}."
            f" The user can review and enable it with `kodine trust` in {self.folders[-1].root}."
        )

    def records(self) -> dict[str, dict[str, Any]]:
        return {str(folder.root): folder.record() for folder in self.folders}

    def keep(self) -> None:
        """Stores the trust, so that it lasts until these parts change."""
        for folder in self.folders:
            folder.keep()


def trust_record(root: Path) -> Record:
    return Record(project_data(root) / "trust.json", FORMAT_VERSION)


def _shown(value: Any) -> str:
    # A setting is kept as written and as filled in. Only the first is free of file contents.
    return f": {json.dumps(value[0], default=str)[:600]}" if isinstance(value, list) else ""
