"""Finds the JDK and the jars that a project depends on, and reads their classes."""
