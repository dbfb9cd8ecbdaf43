"""A training set and its test set as one data set."""

from dataclasses import replace

import numpy as np

from mlimb_cli.core.matrices import stack, stored_like
from mlimb_cli.data.alignment import Alignment, has_open_labels, known_labels_first
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.groups import groups_of, with_groups
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Schema, label_attribute
from mlimb_cli.data.texts import Embedding


def appended(train: Dataset, test: Dataset) -> tuple[Dataset, list[str]]:
    """The training rows, then the test rows as a model of them would read those; and notes.

    It has only the features that are learnt from. A tag that only test rows have is a label too.
    """
    alignment, learnt = Alignment(train.precedent, test), train.schema.learnt_attributes
    x = stack([train.usable_features(), stored_like(alignment.matrix(), train.X)])
    pairs = zip(train.texts.values(), alignment.texts, strict=True)
    texts = dict(enumerate(map(np.concatenate, pairs), x.shape[1]))
    if texts:
        x = stack([x, np.zeros((x.shape[0], len(texts)))], axis=1)

    exact, is_open = train.conventions.exact_text, has_open_labels(train)
    labels, cells = known_labels_first(test, train.schema.label_names, exact, is_open)
    y = Labels.concatenate([train.labels.widened(len(labels) - train.labels.width), cells])
    schema = Schema(
        train.schema.relation,
        (*learnt, *map(label_attribute, labels)),
        tuple(range(len(learnt), len(learnt) + len(labels))),
        train.schema.hierarchy,
        texts=frozenset(train.schema.text_names),
    )
    weights = None if train.weights is None else np.append(train.weights, np.ones(len(test)))
    data = Dataset(train.name, schema, y, MemorySource(x, texts), weights)
    data = replace(data, provenance=train.provenance.padded(len(data)))
    if train.embedding is not None:
        encoder, vectors = train.embedding.encoder, train.embedding.vectors[train.source_rows()]
        data = replace(
            data, embedding=Embedding(encoder, np.vstack([vectors, encoder(alignment.texts)]))
        )
    if (groups := groups_of(train)) is not None:
        data = with_groups(data, np.append(groups, np.full(len(test), -1)))
    return data, alignment.notes
