"""Readers. Each turns one file or folder into a `Side`; `load` joins two sides into a `Dataset`."""
