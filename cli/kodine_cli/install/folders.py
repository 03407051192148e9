"""Where desktop applications keep a user's settings on each system.

The clients that run in a terminal use the same folders in the home folder everywhere.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_CLAUDE_DESKTOP_FILE = "claude_desktop_config.json"


@dataclass(frozen=True)
class ApplicationFolders:
    """The folder of each application's settings file."""

    vscode: Path
    zed: Path
    claude_desktop: Path
    packages: Path | None = None
    """Where Windows keeps the private files of packaged applications."""


def application_folders(
    platform: str, home: Path, variables: Mapping[str, str]
) -> ApplicationFolders:
    """The folders on a system, which is named as in `sys.platform`. No file is read."""

    def folder(variable: str, default: str) -> Path:
        return Path(variables.get(variable) or home / default).absolute()

    if platform == "win32":
        roaming = folder("APPDATA", "AppData/Roaming")
        packages = folder("LOCALAPPDATA", "AppData/Local") / "Packages"
        return ApplicationFolders(
            roaming / "Code/User", roaming / "Zed", roaming / "Claude", packages
        )
    if platform == "darwin":
        support = home / "Library/Application Support"
        return ApplicationFolders(support / "Code/User", home / ".config/zed", support / "Claude")
    settings = folder("XDG_CONFIG_HOME", ".config")
    return ApplicationFolders(settings / "Code/User", settings / "zed", settings / "Claude")


def claude_desktop_file(folders: ApplicationFolders) -> Path:
    """The file that Claude Desktop reads.

    When it is a packaged application, Windows shows it a private copy in place of the usual file,
    if there is such a copy.
    """
    pattern = f"Claude_*/LocalCache/Roaming/Claude/{_CLAUDE_DESKTOP_FILE}"
    copies = folders.packages.glob(pattern) if folders.packages else ()
    return min(copies, default=folders.claude_desktop / _CLAUDE_DESKTOP_FILE)
