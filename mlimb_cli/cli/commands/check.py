from contextlib import suppress

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output
from mlimb_cli.cli.render.page import Page, Strong, Verbatim
from mlimb_cli.errors import InputError, RequirementError, counted
from mlimb_cli.formats.reading import Reading


@flags.command()
@click.argument("files", nargs=-1, required=True, type=flags.FILE, metavar="FILE...")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=20,
    metavar="N",
    help="Stop reading a file after N faults. [default: 20]",
)
@click.option(
    "--liac/--no-liac",
    default=True,
    help="Also read ARFF with liac-arff, which is slow. [default: liac]",
)
@click.option("--strict", is_flag=True, help="Exit with status 3 if there are warnings.")
@flags.summary
@flags.reading
def check(
    files: tuple[str, ...], limit: int, liac: bool, strict: bool, out: Output, reading: Reading
) -> None:
    """Find faults, and what would spoil an experiment.

    Loads every cell. Several files are also checked against each other, for headers that differ
    and rows that they share. Faults give exit status 1; warnings alone give 0.

    \b
    Example:
      mlimb check yeast-train.arff yeast-test.arff
    """
    from mlimb_cli.evaluation.checks import check_files

    out.prepare(reading, files)
    reports = check_files(files, reading, limit, liac)
    page: Page = []
    rows = []
    for report in reports:
        for severity, findings in (("fault", report.faults), ("warning", report.warnings)):
            for message, line in findings:
                rows.append(
                    {"file": report.file, "line": line, "severity": severity, "message": message}
                )
                page.append(
                    Verbatim(f"{report.file}{f':{line}' if line else ''}: {severity}: {message}")
                )
        more = " or more (--limit)" if len(report.faults) >= limit else ""
        faults, warnings = (
            counted(len(report.faults), "fault"),
            counted(len(report.warnings), "warning"),
        )
        page.append(Strong(f"{report.file}: {faults}{more}, {warnings}."))
        if not report.faults and not report.warnings:
            rows.append({"file": report.file, "line": None, "severity": "ok", "message": None})
    with suppress(BrokenPipeError):  # A reader that has gone changes no verdict.
        out.show(lambda: page, reports, rows)
    if faulty := [report for report in reports if report.faults]:
        first = faulty[0].faults[0]
        raise InputError(
            f"{counted(len(faulty), 'file')} with faults, the first here",
            "",
            faulty[0].file,
            first.line,
        )
    if strict and (count := sum(len(report.warnings) for report in reports)):
        raise RequirementError(f"{counted(count, 'warning')}, and --strict allows none")
