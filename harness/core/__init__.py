"""The spine: case --ask--> call --read--> reading --score--> checks, which is one line of a trace.

Every other folder plugs into it, through `plugins`. docs/architecture.md gives the order to read it in.
"""
