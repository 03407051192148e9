"""What the server remembers about one client."""

from dataclasses import dataclass, field

from kodine.config.model import Config
from kodine.workspace.caller import Caller


@dataclass
class Client:
    caller: Caller
    has_memory: bool = True
    """False where each call comes alone, as from a stateless client over HTTP."""
    was_asked_about_trust: bool = False
    told: set[str] = field(default_factory=set)

    def news(self, config: Config) -> list[str]:
        """The configuration warnings that it has not had. Many clients hide our stderr."""
        fresh = [warning for warning in config.warnings if warning not in self.told]
        self.told = set(config.warnings)
        return fresh
