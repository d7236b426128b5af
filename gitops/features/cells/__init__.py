"""Cells: what they are given, and what they report."""
