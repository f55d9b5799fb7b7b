"""Readers: one module a format, each with a `Format` that `registry.py` lists. A reader gives a `Side`."""
