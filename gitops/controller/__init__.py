"""The two stages. Sync puts git into the cluster, and the reconcilers read only the cluster."""
