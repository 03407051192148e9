"""Paths, file access and processes: everything that differs between platforms."""
