"""Says what a name refers to, in any language. All of it blocks, and none of it is thread-safe."""
