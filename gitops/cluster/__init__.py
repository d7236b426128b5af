"""Our own kinds in a cluster: what the controller, the webhook and the commands share."""
