"""What is decided about the features before anything learns from them."""

from collections.abc import Iterator

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.giveaways import without_giveaways
from mlimb_cli.data.identifiers import named_like_an_identifier, without_identifiers
from mlimb_cli.data.prose import with_prose_found
from mlimb_cli.errors import listed


def screened(data: Dataset) -> Dataset:
    """Prose becomes text. Identifiers, and features that give the labels away, are left out."""
    return without_identifiers(without_giveaways(with_prose_found(data), data.schema.texts))


def unused_strings(data: Dataset) -> Iterator[str]:
    """A note on those that are left out without plainly being identifiers."""
    schema = data.schema
    names = (schema.feature_names[j] for j in schema.strings)
    settled = schema.texts | schema.ignored
    if unused := [n for n in names if n not in settled and not named_like_an_identifier(n)]:
        yield f"strings that are no prose are left out: {listed(unused)}; see --text"
