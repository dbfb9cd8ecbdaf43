"""What the columns of a data set are."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

Kind = Literal["numeric", "integer", "nominal", "string", "date"]


class Attribute(NamedTuple):
    """One column. In a matrix, a nominal cell is its position in `values`, a date is
    milliseconds since 1970 in UTC, a string is 0, and a missing cell is NaN."""

    name: str
    kind: Kind = "numeric"
    values: tuple[str, ...] = ()
    pattern: str = ""  # A date's Java pattern.
    weight: str = ""  # Weka's attribute weight, which is only carried along.


def label_attribute(name: str) -> Attribute:
    """The one declaration of a label that Mulan and MEKA read alike."""
    return Attribute(name, "nominal", ("0", "1"))


@dataclass(frozen=True)
class Schema:
    """The attributes, and the role of each."""

    relation: str
    attributes: tuple[Attribute, ...]
    labels: tuple[int, ...]  # Positions among the attributes, ascending.
    hierarchy: dict[str, str] = field(default_factory=dict)  # Child label to parent label.
    ignored: frozenset[str] = frozenset()  # Features that no model or distance may use.
    kept: frozenset[str] = frozenset()  # Features that are no identifiers, whatever they look like.
    texts: frozenset[str] = frozenset()  # String features to learn from.
    group: str | None = None  # An ignored feature or a text, whose equal rows leave together.
    mulan: bool = True  # Declares its labels in an XML file.
    meka: bool = False  # Declares its labels with -C.
    comments: tuple[str, ...] = ()  # The header's own, which often hold the data's credit.

    @cached_property
    def features(self) -> tuple[int, ...]:
        """Positions of the other attributes. They are the columns of the feature matrix."""
        labels = set(self.labels)
        return tuple(i for i in range(len(self.attributes)) if i not in labels)

    @cached_property
    def feature_attributes(self) -> tuple[Attribute, ...]:
        return tuple(self.attributes[i] for i in self.features)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.feature_attributes)

    @cached_property
    def label_names(self) -> tuple[str, ...]:
        return tuple(self.attributes[i].name for i in self.labels)

    @cached_property
    def usable(self) -> tuple[int, ...]:
        """The columns of the feature matrix that a model or a distance may use as numbers."""
        return tuple(
            column
            for column, attribute in enumerate(self.feature_attributes)
            if attribute.kind != "string" and attribute.name not in self.ignored
        )

    @cached_property
    def usable_attributes(self) -> tuple[Attribute, ...]:
        return tuple(self.feature_attributes[column] for column in self.usable)

    @cached_property
    def strings(self) -> tuple[int, ...]:
        """The columns of the feature matrix that stand for strings."""
        return tuple(j for j, a in enumerate(self.feature_attributes) if a.kind == "string")

    @cached_property
    def text_columns(self) -> tuple[int, ...]:
        """Those of them that a model or a distance may use."""
        return tuple(j for j in self.strings if self.feature_names[j] in self.texts - self.ignored)

    @cached_property
    def text_names(self) -> tuple[str, ...]:
        return tuple(self.feature_names[column] for column in self.text_columns)

    @cached_property
    def learnt_attributes(self) -> tuple[Attribute, ...]:
        """The usable ones, then the texts."""
        return (*self.usable_attributes, *(Attribute(name, "string") for name in self.text_names))

    def ancestry(self) -> list[tuple[int, int]]:
        """(child, parent) columns of the label matrix, deepest child first."""

        def depth(name: str) -> int:
            return 1 + depth(self.hierarchy[name]) if name in self.hierarchy else 0

        column = {name: j for j, name in enumerate(self.label_names)}
        children = sorted(self.hierarchy, key=depth, reverse=True)
        return [(column[child], column[self.hierarchy[child]]) for child in children]
