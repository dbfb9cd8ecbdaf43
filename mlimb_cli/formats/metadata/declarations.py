"""Which attributes are labels: by an option, our header comment, the XML or -C, in that order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from mlimb_cli.data.schema import Attribute, Schema
from mlimb_cli.data.spellings import folded, positions
from mlimb_cli.errors import InputError, UsageError, listed, shown
from mlimb_cli.formats.metadata import meka
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.metadata.mulan_xml import Tree, find_xml, read_xml
from mlimb_cli.formats.reading import Reading

_OPTIONS = "--labels N (the first N attributes; -N for the last N), --label-name NAME or --xml PATH"


class NoLabels(InputError):
    """The file does not have the labels that it should, or says nothing of any."""


class _Claim(NamedTuple):
    by: str
    tree: Tree


def matches(patterns: Iterable[str], name: str) -> bool:
    return any(
        name == pattern or fnmatchcase(folded(name), folded(pattern)) for pattern in patterns
    )


def matching(patterns: Iterable[str], names: Sequence[str], option: str) -> list[str]:
    """The names that equal a pattern, or else match it as in the shell, or else in any case."""
    known, chosen = set(names), set()
    for pattern in patterns:
        found = [pattern] if pattern in known else [n for n in names if fnmatchcase(n, pattern)]
        found = found or [n for n in names if fnmatchcase(folded(n), folded(pattern))]
        if not found:
            raise InputError(
                f"{option} {shown(pattern)} matches no attribute",
                f"The attributes are {listed(names)}.",
            )
        chosen.update(found)
    return [name for name in names if name in chosen]


def with_roles(
    schema: Schema, reading: Reading, marks: Marks, unused: Iterable[str] = ()
) -> Schema:
    """With the features that are ignored, kept or text, and the group.

    What they were when the file was written, they stay, unless the user says otherwise now.
    `unused` are features that the file itself rules out.
    """
    features = schema.feature_names
    asked_to_keep = matching(reading.keep, features, "--keep")
    asked_to_ignore = matching(reading.ignore, features, "--ignore")
    asked_as_text = matching(reading.text, features, "--text")
    asked_to_use = {*asked_to_keep, *asked_as_text}
    groups = [
        name for name in marks.names("group") if name in features and name not in asked_to_use
    ]
    if reading.group:
        # An earlier group stays ignored: it is still no feature.
        groups = matching([reading.group], features, "--group")
        if len(groups) > 1 or groups[0] in asked_to_use:
            raise UsageError("--group must name one attribute, which cannot also be a feature")
    ignored = {*marks.names("ignored"), *unused}.intersection(features).difference(asked_to_use)
    ignored.update(asked_to_ignore, groups)
    kept = set(marks.names("kept")).intersection(features).union(asked_to_keep) - ignored
    group = groups[0] if groups else None
    theirs = reading.expected_texts
    texts = {features[j] for j in positions(theirs, features) if j is not None}
    texts |= set(marks.names("text")).intersection(features).union(asked_as_text) - ignored
    texts -= set(matching(reading.nominal, features, "--nominal"))
    return replace(
        schema,
        ignored=frozenset(ignored),
        kept=frozenset(kept - texts),
        texts=frozenset(texts),
        group=group,
    )


def _counted(count: int, names: Sequence[str], by: str) -> _Claim:
    if abs(count) > len(names):
        raise InputError(
            f"{by} asks for {abs(count):,} labels, but there are only {len(names):,} attributes",
            f"Pass {_OPTIONS}.",
        )
    return _Claim(by, {names[i]: None for i in meka.positions(count, len(names))})


def _from_options(reading: Reading, names: Sequence[str], marks: Marks) -> _Claim | None:
    if sum(map(bool, (reading.xml, reading.labels, reading.label_names))) > 1:
        raise UsageError("--xml, --labels and --label-name exclude each other", "Pass one of them.")
    if reading.xml:
        return _Claim(reading.xml, read_xml(reading.xml))
    if reading.labels:
        return _counted(reading.labels, names, f"--labels {reading.labels}")
    if reading.label_names:
        chosen = matching(reading.label_names, names, "--label-name")
        return _Claim("--label-name", dict.fromkeys(chosen))
    # A file that was made from tags has just the labels that its rows had, and says which.
    if reading.like and not marks.conventions().tags:
        places = positions(reading.expected, names, reading.like.conventions.exact_text)
        wanted = [
            name if place is None else names[place]
            for name, place in zip(reading.expected, places, strict=True)
            if place is not None or not reading.unlabelled
        ]
        return _Claim("the model", dict.fromkeys(wanted))
    return None


def _from_file(
    path: str, relation: str, names: Sequence[str], marks: Marks, outputs: Sequence[str]
) -> tuple[_Claim | None, list[str]]:
    """The file's best declaration, and a note for each other one that disagrees with it."""
    claims = []
    if tree := marks.label_tree():
        claims.append(_Claim("the header comment", tree))
    if xml := find_xml(path):
        try:
            claims.append(_Claim(xml, read_xml(xml)))
        except InputError:
            if not claims:
                raise
    if outputs:
        claims.append(_Claim("@outputs", dict.fromkeys(outputs)))
    declared = meka.declared_count(relation)
    if declared and declared.doubt and not claims:
        count = abs(declared.labels)
        raise InputError(
            f"the relation says -C {declared.labels}, but Weka's {declared.doubt} filter ran "
            "afterwards and may have moved the labels",
            f"Pass --labels {count} if they are first, --labels -{count} if they are last, "
            "or --xml PATH.",
        )
    if declared:
        by = f"-C {declared.labels} in the relation"
        too_many = claims and abs(declared.labels) > len(names)
        claims.append(_Claim(by, {}) if too_many else _counted(declared.labels, names, by))
    return claims[0] if claims else None, [
        f"{other.by} names other labels than {claims[0].by}, which was used"
        for other in claims[1:]
        if other.tree.keys() != claims[0].tree.keys()
    ]


def declare(
    path: str,
    relation: str,
    attributes: Sequence[Attribute],
    marks: Marks,
    reading: Reading,
    outputs: Sequence[str] = (),
    inputs: Sequence[str] = (),
    hint: Callable[[], str] = str,
) -> tuple[Schema, list[str]]:
    """The schema of a file, and notes for the user.

    `outputs` and `inputs` are KEEL's. `hint` adds to the error for no labels.
    """
    names = [attribute.name for attribute in attributes]
    claim = _from_options(reading, names, marks)
    known, notes = set(names), list[str]()
    if claim is None:
        claim, notes = _from_file(path, relation, names, marks, outputs)
    if reading.unlabelled:
        present = [name for name in (claim.tree if claim else ()) if name in known]
        claim, notes = _Claim("the file", dict.fromkeys(present)), []
    if claim is None:
        raise NoLabels("nothing says which attributes are labels", f"Pass {_OPTIONS}.{hint()}")
    if absent := [name for name in claim.tree if name not in known]:
        raise NoLabels(
            f"{claim.by} names labels that the file lacks: {listed(absent)}",
            f"Correct the names, or pass {_OPTIONS}.",
        )
    labels = tuple(i for i, name in enumerate(names) if name in claim.tree)
    if both := sorted(claim.tree.keys() & matching(reading.ignore, names, "--ignore")):
        raise InputError(
            f"--ignore is for features, but matches labels: {listed(both)}",
            "Narrow the pattern.",
        )
    declared = meka.declared_count(relation)
    count = reading.labels or (declared and declared.labels)
    is_meka = bool(count and tuple(meka.positions(count, len(names))) == labels)
    schema = Schema(
        relation,
        tuple(attributes),
        labels,
        hierarchy={child: parent for child, parent in claim.tree.items() if parent is not None},
        mulan=not is_meka or bool(reading.xml or find_xml(path)),
        meka=is_meka,
        comments=tuple(marks.comments),
    )
    unused = set(names).difference(inputs) if inputs else ()
    return with_roles(schema, reading, marks, unused), notes
