"""One file in terms that no language owns: declarations, scopes and expressions."""
