"""What each model service refuses. `docs/testing-models.md` says how to use and add rules."""
