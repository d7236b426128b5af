"""Speed and memory, each beside its peer. `make bench` runs them."""
