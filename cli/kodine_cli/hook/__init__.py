"""`kodine hook`: applies the rules and the edit checks to a client's own tools.

A client waits for it before each call. Unless the configuration has changed, that path imports
neither click, pydantic nor anyio.
"""
