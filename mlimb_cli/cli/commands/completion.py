import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script for tab completion in a shell.

    \b
    Example:
      eval "$(mlimb completion bash)"
      mlimb completion fish > ~/.config/fish/completions/mlimb.fish
    """
    root = click.get_current_context().find_root().command
    if script := get_completion_class(shell):
        click.echo(script(root, {}, "mlimb", "_MLIMB_COMPLETE").source())
