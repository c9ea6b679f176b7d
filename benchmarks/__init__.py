"""Benchmarks. docs/figures.md has their results."""
