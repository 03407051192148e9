"""JavaScript packages: their workspaces, their test scripts and the frameworks in those."""
