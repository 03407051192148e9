"""The background work that fills the store, in child processes."""
