"""One turn of a real client, in which a scenario plays the model."""

import os
import queue
import signal
import subprocess
import time

from model_formats import messages_in, results_in, text_of

_PATIENCE_SECONDS = 120


class CheckFailed(Exception):
    """The client or Kodine did not do what a scenario expects."""


def expect_in(wanted, text):
    if wanted not in text:
        raise CheckFailed(f"{wanted!r} is missing from:\n{text[-2000:]}")


class Turn:
    """A running client that waits for the model's next reply."""

    def __init__(self, client, model, folder, variables, prompt, output):
        self.client = client
        self.tool_prefix = client.tool_prefix
        self._model = model
        with output.open("w") as stream:
            self._process = subprocess.Popen(
                client.command,
                cwd=folder,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )
        self._process.stdin.write(prompt.encode())
        self._process.stdin.close()
        self.requests = []

    def wait_for_request(self):
        """Appends the client's next request to `requests`."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.requests.append(self._model.requests.get(timeout=0.1))
                return
            except queue.Empty:
                continue
        raise CheckFailed(f"no request came; the client's exit status is {self._process.poll()}")

    def call(self, tool_call):
        """Has the model make a call, and returns all that the client then tells it."""
        self._model.replies.put(tool_call)
        self.wait_for_request()
        before, after = (messages_in(request) for request in self.requests[-2:])
        news = after[len(before) :]
        if not any(results_in(news)):
            raise CheckFailed(f"the client sent no result for {tool_call}")
        # The first of the new messages repeats the call.
        return text_of(news[1:])

    def kodine(self, tool, **arguments):
        """Calls one of Kodine's tools through the client."""
        return self.call(self.client.kodine_call(self.tool_prefix, tool, arguments))

    def finish(self):
        """Ends the turn, and checks that the client exits well."""
        self._model.replies.put(None)
        try:
            status = self._process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise CheckFailed("the client did not exit") from error
        if status != 0:
            raise CheckFailed(f"the client's exit status is {status}")

    def close(self):
        """Stops the client's process group, if it still runs."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
