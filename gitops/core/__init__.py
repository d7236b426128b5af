"""Pure functions from files and facts to objects and diagnostics: no I/O, clock or randomness."""
