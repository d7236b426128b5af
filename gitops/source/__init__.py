"""Folders and git commits as snapshots. Nothing here knows what the files mean."""

import os

# GitPython would refuse to be imported where git is missing, and `--help` imports every command.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
