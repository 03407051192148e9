"""Kodine's own agents: conversations, the loop, compaction and delegation."""
