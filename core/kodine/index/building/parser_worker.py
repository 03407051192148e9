"""Answers each batch of paths with their facts, after one message that sets its priority
and names the store.

It lives only as long as a build.
"""

import gc
from contextlib import suppress

from kodine.index.database import connect
from kodine.index.extraction import read_facts
from kodine.index.store import Store
from kodine.index.workers.child import HostPipe
from kodine.workspace.system.cpu import lower_priority


def main() -> None:
    # Parsing makes many objects, and few that need the collector. One run a batch is enough.
    gc.disable()
    host = HostPipe()
    niceness, store_path = host.receive()
    lower_priority(niceness)
    store = Store(connect(store_path)) if store_path else Store.in_memory()
    while True:
        root, paths = host.receive()
        files = []
        for path in paths:
            # A file that is left out stays in the backlog, where a query meets it.
            with suppress(MemoryError):
                files.append(read_facts(root, path, store.content_id))
        host.send(files)
        gc.collect(0)


if __name__ == "__main__":
    main()
