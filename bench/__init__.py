"""Benchmarks of nearfield and its peers, through their public APIs. See docs/benchmarks.md."""
