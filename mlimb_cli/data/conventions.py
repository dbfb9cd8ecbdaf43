"""How a table was read, so that later files can be read alike."""

from dataclasses import dataclass

from mlimb_cli.core.storable import Storable


@dataclass(frozen=True)
class Conventions(Storable):
    """Each field is the command-line option of the same name."""

    tags: str | None = None
    missing: tuple[str, ...] = ()
    dates: str | None = None
