"""Rules, shell analysis and the blacklist. Nothing here performs I/O."""
