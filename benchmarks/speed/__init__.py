"""Speed and scale benchmarks: python -m benchmarks.speed --help."""
