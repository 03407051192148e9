"""Python projects: pytest, unittest and Django's runner."""
