from dataclasses import replace

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import load_for_model, notes, protect
from mlimb_cli.errors import UsageError
from mlimb_cli.formats import FOREIGN_SUFFIXES
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import STANDARD, Outputs, split_name

_FORMATS = ("csv", "tsv", "json", "arff", "parquet", "fasttext")


@flags.command()
@click.argument("file", type=flags.FILE)
@click.option(
    "--trained",
    required=True,
    type=flags.FILE,
    metavar="MODEL",
    help="A model that `mlimb train` wrote.",
)
@click.option(
    "-o", "--output", default=STANDARD, type=flags.FILE, help="[default: standard output]"
)
@click.option("--scores", is_flag=True, help="Write scores from 0 to 1, not decisions.")
@click.option(
    "--as",
    "layout",
    type=click.Choice(["columns", "tags"]),
    default="columns",
    help="A column for each label, or one that lists a row's labels. [default: columns]",
)
@click.option(
    "--id",
    "id_names",
    multiple=True,
    metavar="ATTRIBUTE",
    help="Copy this attribute in front of each row. Repeatable.",
)
@click.option(
    "--format",
    type=click.Choice(_FORMATS),
    default="csv",
    help="Where the output's suffix does not say. [default: csv]",
)
@flags.reading_to_predict
def predict(
    file: str,
    trained: str,
    output: str,
    scores: bool,
    layout: str,
    id_names: tuple[str, ...],
    format: str,
    reading: Reading,
) -> None:
    """Label new rows with a trained model.

    Writes one row for each row of FILE, whose labels may be unknown (?) or absent. Works through
    a large file a block at a time.

    \b
    Example:
      mlimb predict new.arff --trained yeast.mlimb -o labels.csv
      mlimb predict new.csv --trained yeast.mlimb --scores --format json
    """
    from mlimb_cli.formats import prediction_tables, predictions
    from mlimb_cli.formats.files import format_of
    from mlimb_cli.formats.metadata.mulan_xml import write_xml
    from mlimb_cli.training.model_file import read_model
    from mlimb_cli.training.prediction import Prediction

    suffix = split_name(output)[1]
    format = (format_of(output) or format).replace("jsonl", "json")
    if format not in _FORMATS or suffix in FOREIGN_SUFFIXES:
        raise UsageError(
            f"predictions cannot be written as {suffix}",
            "Use .csv, .tsv, .jsonl, .arff, .parquet or .ft.",
        )
    if format == "fasttext" and (scores or id_names):
        raise UsageError("fastText lines hold labels alone, without --scores or --id")
    if layout == "tags" and (scores or format == "arff"):
        raise UsageError("--as tags gives decisions, as CSV, TSV, JSON or Parquet")
    protect(reading, [file, trained], [output])
    model = read_model(trained).with_encoder_at(reading.embed)
    data = load_for_model(file, replace(reading, unlabelled=True), model.precedent)
    prediction = Prediction(model, data)
    ids = [predictions.identifiers(data, name) for name in dict.fromkeys(id_names)]
    schema = predictions.prediction_schema(model.labels, scores, ids)
    own_column = model.conventions.tags[0] if len(model.conventions.tags) == 1 else "tags"
    tags = own_column if layout == "tags" else None
    blocks = prediction.dense_blocks(of_scores=scores)
    with Outputs(whole=True) as outputs:
        if format == "arff" and schema.mulan:
            write_xml(schema, output, outputs)
        with outputs.open(output) as stream:
            if format == "parquet":
                prediction_tables.write_parquet(stream, blocks, model.labels, scores, tags, ids)
            elif format == "fasttext":
                stream.writelines(prediction_tables.fasttext_chunks(blocks, model.labels))
            elif tags:
                stream.writelines(
                    prediction_tables.tag_chunks(blocks, model.labels, tags, format, ids)
                )
            else:
                stream.writelines(predictions.prediction_chunks(blocks, schema, format, ids))
    notes(prediction.notes, data.name)
