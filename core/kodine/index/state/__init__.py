"""Which version of each file is on disk, and what is left to store."""
