"""Child processes, for work that would hold the interpreter lock and so stall the event loop."""
