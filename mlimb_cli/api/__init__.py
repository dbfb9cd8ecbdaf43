"""The Python API: thin adapters over the code that the commands use. Import from `mlimb_cli`."""
