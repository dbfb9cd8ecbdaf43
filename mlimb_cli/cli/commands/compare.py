import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, Picture, load, notes
from mlimb_cli.cli.render.page import Page, Verbatim
from mlimb_cli.errors import InputError, MlimbError, UsageError, counted, listed
from mlimb_cli.evaluation.metric_keys import METRICS, RANKING_KEYS
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import split_name
from mlimb_cli.recipes.specs import as_flags, name_and_spec, recipe
from mlimb_cli.recipes.steps import Recipe
from mlimb_cli.recipes.suites import QUICK, SUITES, Suite

if TYPE_CHECKING:
    from mlimb_cli.evaluation.cases import Case
    from mlimb_cli.evaluation.comparison import Comparison
    from mlimb_cli.evaluation.folds import Splitting

_MOST_METHODS = 200
_METRIC = click.Choice(RANKING_KEYS)
_NO_RANKING: dict[str, Any] = {
    "ranks": {},
    "friedman": None,
    "holm": [],
    "shaffer": [],
    "wilcoxon": None,
}


def _ranked_table(
    path: str, metric: str | None, lower_is_better: bool, out: Output, reading: Reading
) -> None:
    from mlimb_cli.cli.render.study_views import ranking_page
    from mlimb_cli.evaluation.comparison import winner_of
    from mlimb_cli.evaluation.significance import complete_table, rank_analysis
    from mlimb_cli.formats.score_table import read_scores

    cells, found = read_scores(path, reading, metric or QUICK.metric, METRICS)
    if metric and found != metric:
        raise UsageError(f"--metric does not apply: {path} holds only {found or 'one metric'}")
    if found and lower_is_better and not METRICS[found][1]:
        raise UsageError(f"--lower-is-better does not apply to {found}")
    methods, scores = complete_table(cells)
    if not 2 <= len(methods) <= _MOST_METHODS or len(scores) < 2:
        raise InputError(
            f"ranking needs 2 to {_MOST_METHODS} methods and at least 2 cases",
            "Give a row for each case: its name, then one number for each method.",
            path,
        )
    ranking = rank_analysis(scores, methods, METRICS[found][1] if found else lower_is_better)
    out.show(
        lambda: [*([f"By {found}."] if found else []), *ranking_page(ranking)],
        [{"metric": found, "results": [], "winner": winner_of(ranking.leads), **ranking._asdict()}],
        [{"method": method, "rank": rank} for method, rank in ranking.ranks.items()],
        [("Critical-difference diagram", "critical_difference", (ranking,))],
    )


def _train_command(file: str, best: Recipe, reading: Reading) -> Verbatim:
    model = os.path.basename(split_name(file)[0]) + ".mlimb"
    words = ["mlimb", "train", file, "-o", model, *as_flags(best), *flags.reading_words(reading)]
    return Verbatim("  " + shlex.join(words))


def _cases(files: tuple[str, ...], splitting: "Splitting", reading: Reading) -> Iterator["Case"]:
    from mlimb_cli.evaluation import cases

    for name, (first, *test) in cases.paired(files).items():
        data = load(first, reading)
        if test:
            yield cases.with_fixed_split(
                name, data, load(test[0], replace(reading, like=data.precedent)), splitting
            )
        else:
            yield cases.cross_validated(data, splitting)


def _show(found: "Comparison", page: Page, cases: list["Case"], wide: bool, out: Output) -> None:
    from mlimb_cli.cli.render.study_views import paper_rows

    picture: Picture = ("Each method's score", "method_scores", (found,))
    if found.ranking:
        picture = ("Critical-difference diagram", "critical_difference", (found.ranking,))
    record = found._asdict()
    record |= ranking._asdict() if (ranking := record.pop("ranking")) else _NO_RANKING
    datasets = (case.data for case in cases)
    out.show(
        lambda: page,
        [record],
        paper_rows(found) if wide else [result.flat() for result in found.results],
        [
            picture,
            *(
                ("Co-occurrence", "cooccurring", (d.name, d.labels, d.label_names))
                for d in datasets
            ),
        ],
    )
    if failed := [result for result in found.results if result.error]:
        notes(f"{result.method} failed on {result.dataset}: {result.error}" for result in failed)
        raise MlimbError(
            f"{len(failed)} of {counted(len(found.results), 'result')} failed",
            "The others are complete.",
        )


class _Choices(NamedTuple):
    """The options of those names."""

    show: tuple[str, ...]
    output: str | None
    scheduler: str | None
    empty_labels: str
    wide: bool


def _study(
    files: tuple[str, ...],
    suite: Suite,
    choices: _Choices,
    out: Output,
    reading: Reading,
    settings: dict[str, Any],
) -> None:
    methods = {name: recipe(spec).tuned_by(suite.metric) for name, spec in suite.methods.items()}

    from mlimb_cli.cli.render.study_views import comparison_page, paper_table
    from mlimb_cli.evaluation import comparison, study
    from mlimb_cli.evaluation.cases import paired
    from mlimb_cli.evaluation.folds import Splitting
    from mlimb_cli.evaluation.results_folder import ResultsFolder
    from mlimb_cli.training.fitting import forecasts

    if all(len(own) == 2 for own in paired(files).values()):
        flags.refuse_given(
            {key: settings[key] for key in ("cv", "folds")}, "does not apply to a fixed split"
        )
    for outside in (own for method in methods.values() for own in method.outsiders):
        outside.load()
    splitting = Splitting.given(Splitting(repeats=suite.repeats, folds=suite.folds), **settings)
    cases = []
    for case in _cases(files, splitting, reading):
        cases.append(case)
        warnings = (line for own in methods.values() for line in forecasts(case.data, own))
        notes([*case.notes, *dict.fromkeys(warnings)], case.data.name)

    # A coin flip has a perfect psi, so psi never stands without mean_risk.
    ranked_by = [suite.metric, "mean_risk"] if suite.metric == "psi" else [suite.metric]
    shown, tabled = (list(dict.fromkeys([*ranked_by, *own])) for own in (suite.shown, choices.show))
    planned = study.Study(
        cases, methods, ResultsFolder(choices.output), shown, choices.empty_labels
    )
    notes(planned.notes)
    if planned.resumed:
        finished = f"{planned.resumed:,} of {counted(planned.tasks, 'task')} were already finished"
        notes([finished], str(choices.output))
    results = planned.run(study.runner_for(choices.scheduler))
    found = comparison.compare(results, suite.metric, splitting.cv, suite.blocked)

    page: Page = [f"{', or '.join(dict.fromkeys(case.protocol for case in cases))}."]
    if choices.wide:
        page += [paper_table(found, metric) for metric in tabled]
    else:
        page += comparison_page(found, shown, [] if suite.blocked else tabled)
        if found.best in methods and methods[found.best].can_be_stored:
            file = files[0] if len(files) == 1 else "FILE"
            page += ["To train the best:", _train_command(file, methods[found.best], reading)]
    _show(found, page, cases, choices.wide, out)


def _named_specs(texts: tuple[str, ...], taken: dict[str, str]) -> dict[str, str]:
    specs = dict(taken)
    for name, spec in map(name_and_spec, texts):
        if specs.setdefault(name, spec) != spec:
            raise UsageError(f"two methods are named {listed([name])}")
    return specs


@flags.command()
@click.argument("files", nargs=-1, type=flags.FILE, metavar="FILE...")
@click.option(
    "--method",
    "specs",
    multiple=True,
    metavar="[NAME=]SPEC",
    help="Resamplers and a model joined by +. Repeatable. [default: a quick set]",
)
@click.option("--suite", type=click.Choice(list(SUITES)), help="An article's methods and folds.")
@flags.cv("The number of folds. [default: 5]")
@flags.repeats
@flags.folds
@click.option(
    "--metric",
    type=_METRIC,
    metavar="KEY",
    help=f"What to rank and tune by: {', '.join(_METRIC.choices)}. "
    "[default: macro_f1, or the suite's]",
)
@click.option(
    "--show",
    multiple=True,
    type=click.Choice(list(METRICS)),
    metavar="KEY",
    help="Another metric for the table. Repeatable.",
)
@flags.empty_labels
@click.option("--wide", is_flag=True, help="Only the table of data sets by methods, in any format.")
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    metavar="DIR",
    help="Store finished tasks here, and resume from them.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
@click.option(
    "--scores",
    type=flags.FILE,
    metavar="CSV",
    help="Only rank this table: ours, or cases by methods.",
)
@click.option("--lower-is-better", is_flag=True, help="For --scores.")
@flags.seed
@flags.summary_and_pictures
@flags.reading_to_train
def compare(
    files: tuple[str, ...],
    specs: tuple[str, ...],
    suite: str | None,
    metric: str | None,
    show: tuple[str, ...],
    empty_labels: str,
    wide: bool,
    output: str | None,
    scheduler: str | None,
    scores: str | None,
    lower_is_better: bool,
    out: Output,
    reading: Reading,
    **settings: Any,
) -> None:
    """Find which method works best on your data.

    Cross-validates every method on the same folds, and tests whether the best one's lead is more
    than noise. A SPEC gives options under their flag names, as in `mlimb train --help`; with
    strength=0.1|1|10, one is chosen inside each training part. A dotted name is your own resampler
    or estimator, and is imported. NAME-train and NAME-test are one data set with a fixed split.

    \b
    Example:
      mlimb compare yeast.arff
      mlimb compare *.arff --method dmbrc --method ml-ros:percent=20+br:base=tree
      mlimb compare *.arff --method Ours=mine.Resampler+br --method cocoa --format latex
      mlimb compare --scores results.csv
    """
    if bool(files) == (scores is not None):
        raise UsageError("give either data files or --scores CSV")
    out.prepare(reading, [*files, scores])
    if scores is not None:
        others = {
            "method": specs,
            "suite": suite,
            "wide": wide or None,
            "empty_labels": None if empty_labels == "skip" else empty_labels,
            "show": show,
            "output": output,
            "scheduler": scheduler,
        }
        flags.refuse_given(
            {**others, **settings, "group": reading.group, "embed": reading.embed, "seed": None},
            "does not apply to --scores",
        )
        return _ranked_table(scores, metric, lower_is_better, out, reading)
    flags.refuse_given({"lower_is_better": lower_is_better or None}, "applies only with --scores")
    if len(set(map(os.path.realpath, files))) < len(files):
        raise UsageError("a file is named twice, which would count it as two independent cases")
    if wide and show and out.format == "csv":
        raise UsageError("a wide CSV holds one metric", "Choose it with --metric, or drop --wide.")
    chosen = SUITES[suite] if suite else QUICK._replace(methods={}) if specs else QUICK
    if chosen.blocked and specs:
        raise UsageError(
            f"--method cannot be added to {suite}, which ranks resamplers and not methods"
        )
    chosen = chosen._replace(
        methods=_named_specs(specs, chosen.methods),
        metric=metric or chosen.metric,
        shown=show or chosen.shown,
    )
    _study(
        files, chosen, _Choices(show, output, scheduler, empty_labels, wide), out, reading, settings
    )
