"""From a snapshot of files to manifests."""
