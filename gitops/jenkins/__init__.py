"""Jenkins's remote API. It knows nothing of Teams or of Kubernetes."""
