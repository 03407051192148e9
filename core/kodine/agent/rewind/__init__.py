"""Returns a conversation and its files to before an earlier message."""
