"""Print the command reference from `--help`. `make docs` saves it as commands.md."""

import click

from mlimb_cli.cli.group import COMMANDS, cli

SHARED = "\nInput:\n"


def reference() -> str:
    root = click.Context(cli, info_name="mlimb", terminal_width=96, **cli.context_settings)
    sections, shared = {"mlimb": cli.get_help(root)}, ""
    for name in COMMANDS:
        command = cli.get_command(root, name)
        own, found, rest = command.get_help(click.Context(command, root, name)).partition(SHARED)
        options, methods, listing = rest.partition("\n  Methods:")
        shared = (found + options).strip() or shared
        sections[name] = (own + methods + listing).rstrip()
    sections["Input options"] = shared
    intro = (
        "# Commands\n\nGenerated from `--help` by `make docs`. Every command that reads data also "
        "takes the\n[input options](#input-options).\n"
    )
    return intro + "".join(
        f"\n## {name}\n\n```text\n{text}\n```\n" for name, text in sections.items()
    )


if __name__ == "__main__":
    print(reference(), end="")
