"""Tasks in the Backlog.md file format, and the tool that keeps them."""
