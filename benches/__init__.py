"""Benchmarks beside the peers. Run them as modules from the repository's root."""
