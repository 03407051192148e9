"""One small client for the language servers that the user has switched on."""
