"""Everything that answers a request: providers, the embedded engine, recordings and callables."""
