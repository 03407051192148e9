"""Makes C and C++ fit for a grammar that has no preprocessor."""
