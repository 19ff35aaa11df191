"""Benchmarks that measure the real binary from outside."""
