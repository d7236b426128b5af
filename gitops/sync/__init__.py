"""Deciding what a commit does to a cluster, showing that, and carrying it out."""
