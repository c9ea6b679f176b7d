"""How calls get made: plan a run, send it, play its tools and turns, count its votes, and save each call."""
