"""The schema that `convert` writes: one that other tools read correctly."""

from dataclasses import replace

import numpy as np

from mlimb_cli.core.matrices import entries
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute, label_attribute


def fractional_integers(data: Dataset) -> list[str]:
    """The `integer` attributes that hold fractions, which Weka keeps and liac-arff truncates."""
    attributes = data.schema.feature_attributes
    columns = [j for j, attribute in enumerate(attributes) if attribute.kind == "integer"]
    fractional = np.zeros(len(columns), bool)
    for _, x in data.blocks() if columns else ():
        _, at, values = entries(x[:, columns])
        fractional[at[(values != np.trunc(values)) & ~np.isnan(values) | np.isinf(values)]] = True
    return [attributes[columns[i]].name for i in np.flatnonzero(fractional)]


def converted(data: Dataset, dialect: str | None = None, portable: bool = False) -> Dataset:
    """Labels as {0,1}, placed where `dialect` (mulan or meka) expects them.

    `portable` gives up what liac-arff refuses: dates become milliseconds, and weights go.
    """
    schema = data.schema
    loosened = set(fractional_integers(data))

    def feature(attribute: Attribute) -> Attribute:
        if attribute.name in loosened or (portable and attribute.kind == "date"):
            attribute = attribute._replace(kind="numeric", pattern="")
        return attribute._replace(weight="") if portable else attribute

    is_label = set(schema.labels)
    attributes = [
        label_attribute(attribute.name) if i in is_label else feature(attribute)
        for i, attribute in enumerate(schema.attributes)
    ]
    positions = schema.labels
    # MEKA itself moves and renames labels that come last, so put them first.
    if dialect == "meka":
        attributes = [attributes[i] for i in (*schema.labels, *schema.features)]
        positions = tuple(range(len(schema.labels)))
    schema = replace(schema, attributes=tuple(attributes), labels=positions)
    if dialect:
        schema = replace(schema, mulan=dialect == "mulan", meka=dialect == "meka")
    return replace(data, schema=schema, weights=None if portable else data.weights)


def beyond_liac_arff(data: Dataset) -> list[str]:
    """What `portable` would give up."""
    attributes = data.schema.attributes
    present = {
        "date attributes": any(attribute.kind == "date" for attribute in attributes),
        "row weights": data.weights is not None,
        "attribute weights": any(attribute.weight for attribute in attributes),
    }
    return [what for what, found in present.items() if found]
