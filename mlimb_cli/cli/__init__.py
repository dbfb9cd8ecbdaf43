"""The command line. Only this part imports click or prints."""

from mlimb_cli.cli.group import main

__all__ = ["main"]
