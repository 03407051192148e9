"""The client of each model API, and how it spells a request's history and options."""
