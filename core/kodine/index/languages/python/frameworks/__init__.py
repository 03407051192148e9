"""The Python frameworks that Kodine knows. See `resolver/frameworks.py`."""
