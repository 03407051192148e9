"""All that differs between Linux, macOS and Windows.

No other package imports a module that exists on only some systems, or asks Python which system
it is. Code elsewhere calls a function here, and may read these flags to choose a wording.
"""

import sys

PLATFORM = sys.platform
"""Python's name for the system, which models know too: `linux`, `darwin` or `win32`."""
IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"
IS_LINUX = sys.platform == "linux"
