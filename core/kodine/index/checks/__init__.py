"""Finds the mistakes that can be proven without a compiler, and says which a change added."""
