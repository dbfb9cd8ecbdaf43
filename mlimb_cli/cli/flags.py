"""Flags that several commands share. Each group arrives in the command as one argument."""

import functools
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

from mlimb_cli.cli.output import FORMATS as SUMMARY_FORMATS
from mlimb_cli.cli.output import Output
from mlimb_cli.core import parallel, progress
from mlimb_cli.errors import UsageError
from mlimb_cli.evaluation.metric_keys import EMPTY_LABELS, RANKING_KEYS
from mlimb_cli.formats import FORMATS
from mlimb_cli.formats.reading import Reading, delimiter_named
from mlimb_cli.formats.streams import is_text_encoding
from mlimb_cli.recipes.entries import Method, defaults_in_words, options_by_name
from mlimb_cli.recipes.methods import DECISION_OPTIONS, METHODS, MODELS, OPTIONS, RESAMPLERS
from mlimb_cli.recipes.options import flag

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]

FILE = click.Path(allow_dash=True, readable=False)  # For completion; the library reports faults.


class Flag(click.Option):
    """An option that is listed under a heading of its own."""

    def __init__(self, *names: str, section: str = "Options", **settings: Any) -> None:
        super().__init__(names, **settings)
        self.section = section


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                # A range such as [x>=0] tells nobody anything.
                record = record[0], re.sub(r"\s+\[[\d<=]*x[<>=\d]+\]$", "", record[1])
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=24)


def _group(argument: str, build: Callable[..., Any], flags: Iterable[click.Option]) -> Decorator:
    flags = list(flags)

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def wrapper(**values: Any) -> Any:
            own = {str(option.name): values.pop(str(option.name)) for option in flags}
            return callback(**values, **{argument: build(**own)})

        wrapper.__dict__.setdefault("__click_params__", []).extend(reversed(flags))
        return wrapper

    return decorate


def _encoding(ctx: click.Context, parameter: click.Parameter, name: str) -> str:
    if not is_text_encoding(name):
        raise click.BadParameter(f"{name!r} is no text encoding that Python knows.")
    return name


def _character(ctx: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is not None and (text := delimiter_named(text)) is None:
        raise click.BadParameter("give one ASCII character, or the word tab.")
    return text


def _nonzero(ctx: click.Context, parameter: click.Parameter, count: int | None) -> int | None:
    if count == 0:
        raise click.BadParameter("give N for the first N attributes, or -N for the last N.")
    return count


_Input = functools.partial(Flag, section="Input")
_Table = functools.partial(Flag, section="Table input")

_READING = [
    _Input("--xml", type=FILE, help="A Mulan file that names the labels."),
    _Input(
        "--labels",
        type=int,
        metavar="N",
        callback=_nonzero,
        help="The first N attributes are labels; with -N, the last N.",
    ),
    _Input(
        "--label-name",
        "label_names",
        multiple=True,
        metavar="NAME",
        help="A label, or a pattern such as 'tag_*'. Repeatable.",
    ),
    _Input(
        "--ignore",
        multiple=True,
        metavar="NAME",
        help="A feature that no model or distance may use. Repeatable.",
    ),
    _Input(
        "--keep",
        multiple=True,
        metavar="NAME",
        help="A feature to use, though it looks like an identifier or gives the labels away. "
        "Repeatable.",
    ),
    _Input(
        "--text",
        multiple=True,
        metavar="NAME",
        help="A column to learn from as free text, though it looks like none. Repeatable.",
    ),
    _Input(
        "--encoding", default="utf-8", metavar="NAME", callback=_encoding, help="[default: utf-8]"
    ),
    _Input(
        "--input-format",
        type=click.Choice(list(FORMATS)),
        help="[default: by suffix, or else fasttext if lines have __label__, or else arff]",
    ),
    _Table(
        "--tags",
        multiple=True,
        metavar="NAME",
        help="A column that lists each row's labels, or a pattern for several. Repeatable.",
    ),
    _Table("--sheet", metavar="NAME", help="Of a workbook. [default: the only one with rows]"),
    _Table("--tag-separator", metavar="TEXT", help="[default: whichever of | ; , occurs]"),
    _Table(
        "--item",
        metavar="NAME",
        help="Long format: rows with one value of it are one row, with all their tags.",
    ),
    _Table(
        "--blank-label",
        type=click.Choice(["negative", "unknown"]),
        help="An empty label cell. [default: negative if no label cell is 0]",
    ),
    _Table(
        "--exact-text",
        is_flag=True,
        default=False,
        help="Keep apart tags, categories and names that differ only in case or Unicode form.",
    ),
    _Table("--delimiter", metavar="CHAR", callback=_character, help="[default: detected]"),
    _Table(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark. [default: detected]"
    ),
    _Table(
        "--dates",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read 1/2/2020. [default: detected]",
    ),
    _Table(
        "--header-line",
        type=click.IntRange(0),
        metavar="N",
        help="The header's line; 0 for none. [default: detected]",
    ),
    _Table(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="Another spelling of a missing value. Repeatable.",
    ),
    _Table(
        "--nominal",
        multiple=True,
        metavar="NAME",
        help="A column that holds categories. Repeatable.",
    ),
]
_GROUP = Flag(
    "--group", metavar="ATTRIBUTE", help="Hold out rows with equal values of it together."
)
_EMBED = Flag(
    "--embed",
    metavar="MODEL_OR_FOLDER",
    help="A sentence encoder for the texts: a Hugging Face name, or a folder with an ONNX build.",
)
reading = _group("reading", Reading, _READING)
reading_with_group = _group("reading", Reading, [_GROUP, *_READING])
reading_to_predict = _group("reading", Reading, [_EMBED, *_READING])
reading_to_train = _group("reading", Reading, [_GROUP, _EMBED, *_READING])

_FORMAT = Flag(
    "--format",
    type=click.Choice(SUMMARY_FORMATS),
    default="table",
    help="Of the summary. [default: table]",
)
summary = _group("out", Output, [_FORMAT])
summary_and_pictures = _group(
    "out",
    Output,
    [
        _FORMAT,
        Flag("--plot", type=FILE, help="Draw a figure: .png, .svg or .pdf."),
        Flag("--report", type=FILE, help="Write a self-contained HTML page."),
    ],
)


def _given(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


def _method_flags(
    section: str, table: Mapping[str, Method], among: Mapping[str, Method], but: Iterable[str] = ()
) -> list[click.Option]:
    """A flag for each option in `table`. Its help gives its defaults for the methods `among`."""
    flags: list[click.Option] = []
    declared = options_by_name(among)
    for name in options_by_name(table):
        if name in but:
            continue
        option = OPTIONS[name]
        flags.append(
            Flag(
                f"--{flag(name)}" if option.metavar else f"--{flag(name)}/--no-{flag(name)}",
                section=section,
                default=None,
                multiple=option.repeatable,
                callback=_given if option.repeatable else None,
                metavar=option.metavar or None,
                help=option.help
                + " Repeatable." * option.repeatable
                + (f" [default: {defaults_in_words(declared[name])}]" if name in declared else ""),
            )
        )
    return flags


_RESAMPLER_FLAGS = _method_flags("Resampler options", RESAMPLERS, RESAMPLERS)
resampler_options = _group("options", dict, _RESAMPLER_FLAGS)
decision_options = _group(
    "options",
    dict,
    _method_flags("Rules", MODELS, {}, but=OPTIONS.keys() - set(DECISION_OPTIONS)),
)
training_options = _group(
    "options",
    dict,
    [
        Flag(
            "--model",
            section="Model options",
            metavar="NAME",
            help=f"{', '.join(MODELS)}. [default: dmbrc; with --threshold, br on the blend]",
        ),
        *_method_flags("Model options", MODELS, METHODS),
        Flag(
            "--metric",
            section="Model options",
            type=click.Choice(RANKING_KEYS),
            metavar="KEY",
            help="What chooses among values, as in --strength '0.1|1|10'. [default: macro_f1]",
        ),
        Flag(
            "--resample",
            section="Resampler options",
            metavar="METHOD",
            help=f"Resample the training rows first: {', '.join(RESAMPLERS)}. Join several with +.",
        ),
        *_method_flags("Resampler options", RESAMPLERS, METHODS, but=["neighbors"]),
        Flag("--ensemble", section="Resampler options", metavar="N", help=OPTIONS["ensemble"].help),
    ],
)


def reading_words(given: Reading) -> list[str]:
    """The flags that ask for this way of reading."""
    words = []
    for option in (_GROUP, _EMBED, *_READING):
        value = getattr(given, str(option.name))
        if value != getattr(Reading, str(option.name)):
            for item in value if isinstance(value, tuple) else [value]:
                words += [option.opts[0]] if option.is_flag else [option.opts[0], str(item)]
    return words


def refuse_given(values: Mapping[str, Any], why: str) -> None:
    """An option that would be ignored is a usage error."""
    for name, value in values.items():
        if value not in (None, ()):
            raise UsageError(f"--{flag(name)} {why}")


def method_list(table: Mapping[str, Method], title: str = "Methods") -> str:
    return f"\b\n{title}:\n" + "\n".join(f"  {name:10}{m.summary}" for name, m in table.items())


seed = click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    help="The same seed gives the same result. [default: 0]",
)
per_label = click.option(
    "--per-label", is_flag=True, help="Show every label; with --format csv, one row for each."
)
model_output = click.option(
    "-o", "--output", required=True, type=FILE, metavar="MODEL", help="The model file to write."
)
require = click.option(
    "--require",
    multiple=True,
    metavar="CONDITION",
    help="Exit with status 3 unless it holds. Repeatable.",
)
empty_labels = click.option(
    "--empty-labels",
    type=click.Choice(EMPTY_LABELS),
    default="skip",
    help="In macro averages, a label that no row has: left out, 0 as in scikit-learn, or 1 unless "
    "it was predicted, as in Mulan. [default: skip]",
)
folds = click.option(
    "--folds",
    type=click.Choice(["stratified", "random"]),
    help="How rows are divided. [default: stratified]",
)
repeats = click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    help="Cross-validate N times, on different folds. [default: 1]",
)


def cv(help: str) -> Decorator:
    return click.option("--cv", type=click.IntRange(2), metavar="K", help=help)


def command(epilog: str | None = None) -> Callable[[Callback], click.Command]:
    """Make a subcommand that takes --jobs and shows progress on a terminal."""

    def decorate(callback: Callback) -> click.Command:
        @functools.wraps(callback)
        def wrapper(jobs: int | None, **values: Any) -> None:
            if sys.stderr.isatty():
                from mlimb_cli.cli.render.progress_bar import progress_bar

                progress.listener = progress_bar
            with parallel.limit(jobs):
                callback(**values)

        made = click.command(cls=Command, epilog=epilog)(wrapper)
        made.params.append(
            Flag(
                "--jobs",
                type=click.IntRange(1, 1024),
                metavar="N",
                help="[default: the cores available]",
            )
        )
        return made

    return decorate
