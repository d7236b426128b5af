"""A small Kubernetes client and the parts of a controller. Nothing here knows what a Team is."""
