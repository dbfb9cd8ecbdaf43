"""The release. It is part of the key of every stored study result."""

__version__ = "0.2.0"
