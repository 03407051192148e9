"""Loads, merges and checks configuration, and turns it into a Policy."""
