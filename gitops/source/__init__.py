"""Folders and git commits as snapshots. Nothing here knows what the files mean."""
