"""Answers about the project as a whole: what a change reaches, and what matters most."""
