"""Reading what a model wrote: its payload, figures, facts and refusals."""
