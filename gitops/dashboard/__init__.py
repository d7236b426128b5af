"""The read-only status pages and their API, served by every replica from its caches."""
