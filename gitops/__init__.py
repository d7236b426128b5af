"""A GitOps engine for Teams and their Jenkins pod templates. The interface is the command line."""

__version__ = "0.1.0"
