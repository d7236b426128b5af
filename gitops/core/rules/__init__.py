"""Rules as small generators, so that a caller gets every fault and not only the first."""
