"""Watches a fixed list of folders, and sends a report for each batch of events or quiet spell."""

import threading

from kodine.index.watching.reports import HEARTBEAT_SECONDS, EventsLost, FileEvents, Refused
from kodine.index.workers.child import HostPipe
from kodine.workspace.system.folder_watch import FolderWatch, watch_folders


def main() -> None:
    host = HostPipe()
    try:
        _relay(watch_folders(set(host.receive())), host)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        host.send(Refused(str(error)))
    host.send(EventsLost())


def _relay(watch: FolderWatch, host: HostPipe) -> None:
    """Returns when the watch can no longer be trusted."""
    reading, lost = threading.Lock(), threading.Event()

    def report(request: int = 0) -> None:
        with reading:
            if lost.is_set() or (changes := watch.read()) is None:
                lost.set()
                host.send(EventsLost())
            else:
                host.send(FileEvents(changes, watch.is_exact, request))

    def answer_requests() -> None:
        while True:
            report(host.receive())

    report()
    if watch.is_exact:
        threading.Thread(target=answer_requests, daemon=True).start()
    while not lost.is_set():
        watch.wait(HEARTBEAT_SECONDS)
        report()


if __name__ == "__main__":
    main()
