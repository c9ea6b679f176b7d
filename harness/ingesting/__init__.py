"""Logs that other tools wrote: from a file's records, to rows in our own names, to calls that are read and scored."""
