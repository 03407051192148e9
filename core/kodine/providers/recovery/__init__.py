"""Fits a request to what its service accepts, before it is sent and after a refusal."""
