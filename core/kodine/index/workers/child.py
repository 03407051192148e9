"""A worker's end of the pipe to its host. Each message is a length, then a pickle."""

import os
import pickle
import queue
import threading
from typing import Any

from kodine.workspace.system.standard_streams import take_standard_streams

LENGTH_BYTES = 4


def frame(message: object) -> bytes:
    body = pickle.dumps(message)
    return len(body).to_bytes(LENGTH_BYTES) + body


class HostPipe:
    """The process exits as soon as the pipe closes, however the host ended."""

    def __init__(self) -> None:
        self._input, output = take_standard_streams()
        self._output = os.fdopen(output, "wb")
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> Any:
        return pickle.loads(self._requests.get())

    def send(self, message: object) -> None:
        try:
            self._output.write(frame(message))
            self._output.flush()
        except OSError:
            os._exit(0)

    def _listen(self) -> None:
        with open(self._input, "rb") as pipe:
            while size := int.from_bytes(pipe.read(LENGTH_BYTES)):
                if len(body := pipe.read(size)) == size:
                    self._requests.put(body)
        os._exit(0)
