"""The ACP face: sessions, editor-backed file access and translation."""
