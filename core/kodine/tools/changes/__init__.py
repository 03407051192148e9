"""Tools that review and take back a caller's own changes."""
