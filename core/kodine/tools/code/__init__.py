"""Tools that answer from the symbol index."""
