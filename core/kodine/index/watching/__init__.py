"""The file watcher: a child process, and the host's side of it."""
