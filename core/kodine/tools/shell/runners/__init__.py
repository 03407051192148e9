"""Test runners: how each is detected and started, and how its results are read."""
