from dataclasses import replace

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, load, notes
from mlimb_cli.errors import UsageError, counted
from mlimb_cli.formats import FORMATS
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import Outputs

_DIALECTS = ("mulan", "meka")


@flags.command()
@click.argument("file", type=flags.FILE)
@click.option(
    "-o", "--output", required=True, type=flags.FILE, help="Its suffix decides the format."
)
@click.option(
    "--to",
    type=click.Choice([*_DIALECTS, *(name for name, known in FORMATS.items() if known.writer)]),
    metavar="mulan|meka|FORMAT",
    help="The ARFF dialect, or the format where no suffix says it. [default: the input's dialect]",
)
@click.option(
    "--sparse/--dense", default=None, help="How ARFF rows are written. [default: as the input's]"
)
@click.option(
    "--portable",
    is_flag=True,
    help="Give up what liac-arff cannot read: dates become numbers, weights go.",
)
@flags.summary
@flags.reading
def convert(
    file: str,
    output: str,
    to: str | None,
    sparse: bool | None,
    portable: bool,
    out: Output,
    reading: Reading,
) -> None:
    """Rewrite data in another format or dialect.

    Formats: .arff, .csv, .tsv, .jsonl, .parquet, .libsvm and .ft (fastText), each also with .gz,
    .bz2 or .xz. Every cell is parsed and written afresh, and whatever the target cannot hold is
    named.

    \b
    Example:
      mlimb convert yeast.arff -o yeast-meka.arff --to meka --sparse
      mlimb convert posts.csv --tags topics -o posts.arff
    """
    from mlimb_cli.formats.files import format_of, write_dataset
    from mlimb_cli.formats.layout import beyond_liac_arff, converted
    from mlimb_cli.formats.writing import Writing

    asked = "arff" if to in _DIALECTS else to
    format = format_of(output) or asked or "arff"
    if asked not in (None, format):
        raise UsageError(f"--to {to} contradicts the output's suffix, which means {format}")
    if format != "arff" and (portable or sparse not in (None, format == "libsvm")):
        raise UsageError(f"--sparse, --dense and --portable apply to ARFF, not to {format}")
    out.prepare(reading, [file], output)
    data = load(file, replace(reading, for_learning=False))
    beyond = " and ".join(beyond_liac_arff(data))
    data = converted(data, to if to in _DIALECTS else None, portable)
    with Outputs(whole=True) as outputs:
        lost = write_dataset(data, output, Writing(format, sparse, copy=False), outputs)
    if beyond and format == "arff":
        lost.append(
            f"gave up its {beyond}"
            if portable
            else f"liac-arff cannot read {beyond}; --portable gives them up"
        )
    notes(lost, output)
    sizes = {"row": len(data), "feature": len(data.schema.features), "label": data.labels.width}
    record = {
        "file": data.name,
        "output": output,
        "format": format,
        **{f"{k}s": n for k, n in sizes.items()},
    }
    line = f"Wrote {', '.join(counted(n, noun) for noun, n in sizes.items())} to {output}."
    out.show(lambda: [line], [{**record, "lost": lost}])
