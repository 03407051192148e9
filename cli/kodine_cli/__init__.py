"""The `kodine` command."""
