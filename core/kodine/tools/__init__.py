"""The tools. A tool states what it needs and plans its work; only the gate runs it."""
