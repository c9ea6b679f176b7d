"""Everything that answers a request: providers, the embedded engine, recordings and callables."""

# The keywords of `run` that say where a model is and how its engine is set, and then how hard to press it.
PLACE_OPTIONS = ("base_url", "api_key_env", "flash_attention", "prompt_cache")
MODEL_OPTIONS = (*PLACE_OPTIONS, "concurrency", "rate", "retries", "timeout")
