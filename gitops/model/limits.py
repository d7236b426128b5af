"""Bounds on input. Each is far above real use, and low enough to be refused at once."""

MIB = 1024 * 1024

FILE_BYTES = 5 * MIB
REPO_BYTES = 512 * MIB
REPO_FILES = 200_000

# JCasC stops at 50 levels, and a catalog item ends up five levels deeper than it is written.
NESTING = 40
FILE_VALUES = 250_000
ALIAS_VALUES = 100_000
ALIAS_BYTES = 5 * MIB

BUNDLE_FILES = 200
BUNDLE_TEMPLATES = 1000
BUNDLE_JOBS = 5000
BUNDLE_BYTES = 4 * MIB
# What a bundle may read is four of the largest files. A file counts each time that it is named.
BUNDLE_READ_BYTES = 4 * FILE_BYTES
BUNDLE_READ_VALUES = 4 * FILE_VALUES

# How many findings of one sort are looked for in a bundle, and how many faults are kept with its content.
FINDINGS = 1000
FAULTS = 100
# Each of these hints takes a search through a whole repository, or through a tenant's credentials.
SEARCHED_HINTS = 10

# The API server's limit on the data of one ConfigMap or Secret.
OBJECT_BYTES = MIB
# The fleet's pipeline templates share a ConfigMap with each cell's base file.
FLEET_BYTES = 900 * 1024
# A cell has all of its shared clouds in one ConfigMap.
CLOUD_BYTES = 200 * 1024
