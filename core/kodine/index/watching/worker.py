"""Watches a fixed list of folders, and sends a report for each batch of events or quiet spell."""

import os
import sys

from kodine.index.watching.reports import HEARTBEAT_SECONDS, EventsLost, FileEvents, Refused
from kodine.index.workers.child import HostPipe

# watchfiles drops events without a word when the system's queue fills.
_FLOOD = 1000


def main() -> None:
    host = HostPipe()
    folders = set(host.receive())
    try:
        if sys.platform == "linux":
            from kodine.index.watching.inotify import watch

            watch(host, folders)
        else:
            _watch_portably(host, folders)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        host.send(Refused(str(error)))
    except RuntimeError:
        # watchfiles gives up at an event for a name that is not UTF-8.
        pass
    host.send(EventsLost())


def _watch_portably(host: HostPipe, folders: set[str]) -> None:
    """Returns when the watches can no longer be trusted."""
    import watchfiles

    # watchfiles does not say when it is ready, except by yielding, so it times out often.
    timeout_ms = 100
    quiet_ms = HEARTBEAT_SECONDS * 1000
    for events in watchfiles.watch(
        *folders,
        watch_filter=None,
        debounce=30,
        step=5,
        rust_timeout=timeout_ms,
        yield_on_timeout=True,
        recursive=False,
        debug=False,
        ignore_permission_denied=False,
    ):
        if not events and (quiet_ms := quiet_ms + timeout_ms) < HEARTBEAT_SECONDS * 1000:
            continue
        quiet_ms = 0
        # A folder that is deleted loses its watch, even if another takes its name.
        moved = {path for change, path in events if change != watchfiles.Change.modified}
        if len(events) > _FLOOD or not moved.isdisjoint(folders):
            return
        paths = {path for _, path in events}
        host.send(FileEvents(tuple(paths), tuple(filter(os.path.isdir, moved))))


if __name__ == "__main__":
    main()
