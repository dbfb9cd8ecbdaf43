import os
import shlex
from functools import partial
from typing import Any

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, Picture, load, notes
from mlimb_cli.cli.render.page import Verbatim
from mlimb_cli.errors import MlimbError, UsageError, counted
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import split_name
from mlimb_cli.recipes.specs import Recipe, as_flags, recipe
from mlimb_cli.recipes.suites import QUICK, SUITES, Suite

_METRIC = click.Choice([key for key in METRICS if key != "psi_noise"])
_NO_RANKING: dict[str, Any] = {
    "ranks": {},
    "friedman": None,
    "holm": [],
    "shaffer": [],
    "wilcoxon": None,
}


def _ranked_table(path: str, lower_is_better: bool, out: Output, reading: Reading) -> None:
    from mlimb_cli.cli.render.study_views import ranking_page
    from mlimb_cli.evaluation.significance import rank_analysis
    from mlimb_cli.formats.score_table import read_scores

    methods, scores = read_scores(path, reading)
    ranking = rank_analysis(scores, methods, lower_is_better)
    out.show(
        partial(ranking_page, ranking),
        [{"results": [], **ranking._asdict()}],
        [{"method": method, "rank": rank} for method, rank in ranking.ranks.items()],
        [("Critical-difference diagram", "critical_difference", (ranking,))],
    )


def _train_command(file: str, best: Recipe, reading: Reading) -> Verbatim:
    model = os.path.basename(split_name(file)[0]) + ".mlimb"
    words = ["mlimb", "train", file, "-o", model, *as_flags(best), *flags.reading_words(reading)]
    return Verbatim("  " + shlex.join(words))


def _study(
    files: tuple[str, ...],
    suite: Suite,
    output: str | None,
    scheduler: str | None,
    out: Output,
    reading: Reading,
    settings: dict[str, Any],
) -> None:
    methods = {name: recipe(spec) for name, spec in suite.methods.items()}

    from mlimb_cli.cli.render.study_views import comparison_page
    from mlimb_cli.evaluation import cluster, comparison, study
    from mlimb_cli.evaluation.engine import run_locally
    from mlimb_cli.evaluation.folds import Divider, Splitting
    from mlimb_cli.evaluation.results_folder import ResultsFolder
    from mlimb_cli.training.fitting import forecasts

    splitting = Splitting.given(Splitting(repeats=suite.repeats, folds=suite.folds), **settings)
    dividers = []
    for file in files:
        data = load(file, reading).in_memory()
        dividers.append(Divider(data, splitting, "mlimb compare ORIGINAL --method {method}+dmbrc"))
        notes(dividers[-1].notes, data.name)
        notes(
            {line: None for r in methods.values() for line in forecasts(data, r.model)}, data.name
        )
    planned = study.Study(dividers, methods, ResultsFolder(output))
    if planned.resumed:
        notes(
            [f"{planned.resumed:,} of {counted(planned.tasks, 'task')} were already finished"],
            str(output),
        )
    results = planned.run(partial(cluster.run_on_cluster, scheduler) if scheduler else run_locally)
    found = comparison.compare(results, suite.metric, splitting.cv, suite.blocked)

    # A coin flip has a perfect psi, so psi never stands without mean_risk.
    shown = [suite.metric, *suite.shown]
    if suite.metric == "psi":
        shown.insert(1, "mean_risk")
    page = [
        f"{dividers[0] if len(dividers) == 1 else splitting}.",
        *comparison_page(found, list(dict.fromkeys(shown))),
    ]
    if found.best in methods:
        file = files[0] if len(files) == 1 else "FILE"
        page += ["To train the best:", _train_command(file, methods[found.best], reading)]
    picture: Picture = ("Each method's score", "method_scores", (found,))
    if found.ranking:
        picture = ("Critical-difference diagram", "critical_difference", (found.ranking,))
    record = found._asdict()
    record |= ranking._asdict() if (ranking := record.pop("ranking")) else _NO_RANKING
    out.show(
        lambda: page,
        [record],
        [result.flat() for result in results],
        [
            picture,
            *(
                ("Co-occurrence", "cooccurring", (d.name, d.labels, d.label_names))
                for d in (divider.data for divider in dividers)
            ),
        ],
    )
    if failed := [result for result in results if result.error]:
        notes(f"{result.method} failed on {result.dataset}: {result.error}" for result in failed)
        raise MlimbError(
            f"{len(failed)} of {counted(len(results), 'result')} failed", "The others are complete."
        )


@flags.command()
@click.argument("files", nargs=-1, type=flags.FILE, metavar="FILE...")
@click.option(
    "--method",
    "specs",
    multiple=True,
    metavar="SPEC",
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
    help=f"What to rank by: {', '.join(_METRIC.choices)}. [default: macro_f1, or the suite's]",
)
@click.option(
    "--show",
    multiple=True,
    type=click.Choice(list(METRICS)),
    metavar="KEY",
    help="Another metric for the table. Repeatable.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    metavar="DIR",
    help="Store finished tasks here, and resume from them.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
@click.option(
    "--scores", type=flags.FILE, metavar="CSV", help="Only rank this table of cases by methods."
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
    than noise. A SPEC gives options under their flag names, as in `mlimb train --help`.

    \b
    Example:
      mlimb compare yeast.arff
      mlimb compare *.arff --method dmbrc --method ml-ros:percent=20+br:base=tree
      mlimb compare --scores results.csv
    """
    if bool(files) == (scores is not None):
        raise UsageError("give either data files or --scores CSV")
    out.prepare(reading, [*files, scores])
    if scores is not None:
        others = {
            "method": specs,
            "suite": suite,
            "metric": metric,
            "show": show,
            "output": output,
            "scheduler": scheduler,
        }
        flags.refuse_given(
            {**others, **settings, "group": reading.group, "embed": reading.embed, "seed": None},
            "does not apply to --scores",
        )
        return _ranked_table(scores, lower_is_better, out, reading)
    flags.refuse_given({"lower_is_better": lower_is_better or None}, "applies only with --scores")
    if len(set(map(os.path.realpath, files))) < len(files):
        raise UsageError("a file is named twice, which would count it as two independent cases")
    chosen = SUITES[suite] if suite else QUICK._replace(methods={}) if specs else QUICK
    if chosen.blocked and specs:
        raise UsageError(
            f"--method cannot be added to {suite}, which ranks resamplers and not methods"
        )
    chosen = chosen._replace(
        methods={**chosen.methods, **{spec: spec for spec in specs}},
        metric=metric or chosen.metric,
        shown=show or chosen.shown,
    )
    _study(files, chosen, output, scheduler, out, reading, settings)
