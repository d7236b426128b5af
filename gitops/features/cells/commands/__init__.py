"""The feature's part of the command line."""
