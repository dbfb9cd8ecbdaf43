"""`python -m mlimb_cli`."""

from mlimb_cli.cli import main

if __name__ == "__main__":
    main()
