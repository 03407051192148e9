"""Reads, words and edits import statements. `wording.import_statement` is the simplest way in."""
