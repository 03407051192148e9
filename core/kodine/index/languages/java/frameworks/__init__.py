"""The Java frameworks that Kodine knows. See `resolver/frameworks.py`."""
