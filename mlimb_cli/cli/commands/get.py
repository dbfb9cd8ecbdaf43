import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output
from mlimb_cli.cli.render.page import Cell, Page, Strong, Table
from mlimb_cli.formats import catalogue


@flags.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("-o", "--output", type=click.Path(), metavar="DIR", help="[default: this folder]")
@flags.summary
def get(names: tuple[str, ...], output: str | None, out: Output) -> None:
    """Download Mulan's public data sets, or list them.

    Files are checked against their checksums, and cached in $MLIMB_CACHE or else your user's cache.
    $MLIMB_MIRROR names another address that has them as NAME/FILE.

    \b
    Example:
      mlimb get
      mlimb get yeast enron medical -o data
    """
    page: Page = []
    if names:
        sets = catalogue.chosen(names)
        paths = catalogue.fetch(sets, output or ".")
        for public, own in zip(sets, paths, strict=True):
            page += [Strong(f"{public.name}: {', '.join(own)}"), f"Cite: {public.citation}."]
    else:
        flags.refuse_given({"output": output}, "needs the names of some sets")
        sets = list(catalogue.catalogue().values())
        paths = [[file.name for file in public.files] for public in sets]
    records = [
        {
            "name": public.name,
            "bytes": sum(file.size for file in public.files),
            "whole": any(
                "-train" not in f.name and "-test" not in f.name and f.name.endswith(".arff")
                for f in public.files
            ),
            "split": any("-train" in file.name for file in public.files),
            "citation": public.citation,
            "files": own,
        }
        for public, own in zip(sets, paths, strict=True)
    ]
    if not names:
        rows: list[list[Cell]] = [
            [
                public.name,
                f"{sum(f.size for f in public.files) / 1e6:.1f}",
                *("yes" if record[key] else "no" for key in ("whole", "split")),
                public.citation.partition(". ")[0],
            ]
            for public, record in zip(sets, records, strict=True)
        ]
        page = [Table("", ["Name", "MB", "Whole", "Split", "Source"], rows)]
    out.show(lambda: page, records)
