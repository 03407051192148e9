"""apply_patch: reads a patch in either form, places its hunks, and plans the changes."""
