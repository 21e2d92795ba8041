"""The `fastmcs` command. It imports the library only once there is work to do."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import fastmcs
from fastmcs._utils.messages import listed
from fastmcs.cli.errors import Commands
from fastmcs.cli.methods import METHODS, make_samplers

_NOT_DRAWN = {
    "Categories": ("category",),
    "Copied": ("copied", "passthrough", "large integer", "id"),
}


def _summary(report: dict[str, Any]) -> str:
    """The counts, the columns that were not drawn as numbers, and the seed."""
    lines = [
        f"Class {label!r}: {before:,} -> {report['counts_after'][label]:,} rows"
        for label, before in report["counts_before"].items()
    ]
    parts = [*report["groups"].values()] if "groups" in report else [report]
    parts += [step for part in parts for step in part.get("steps", ())]
    # Roles say what becomes of a column only where new rows are drawn.
    drawn = [part for part in parts if any(c["columns"] for c in part.get("classes", {}).values())]
    roles = [pair for part in drawn for pair in part["roles"].items()]
    for title, wanted in _NOT_DRAWN.items():
        if names := dict.fromkeys(name for name, role in roles if role in wanted):
            lines.append(f"{title}: {listed(names)}")
    return "\n".join(lines + [f"Seed: {report['seed']}"] * (report["seed"] is not None))


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of both commands that read a source."""
    column: dict[str, Any] = {"metavar": "COLUMN", "multiple": True}
    options = [
        click.option(
            "--ratio",
            multiple=True,
            help="The least ratio of the smallest class to the largest, such as 0.5; or "
            "CLASS=TOTAL,...; or the classes to change, such as 'minority'. By default the "
            "classes end in balance.",
        ),
        click.option(
            "--seed", type=click.IntRange(0), help="By default a fresh one, which is printed."
        ),
        click.option("--categorical", **column, help="Treat as categories. Repeatable."),
        click.option(
            "--passthrough",
            **column,
            help="Copy from the parent, and leave out of distances: IDs, weights. Repeatable.",
        ),
        click.option("--threads", type=click.IntRange(1), help="Cores to compute on."),
        click.option("--overwrite", is_flag=True, help="Replace existing output files."),
        click.option("--quiet", "-q", is_flag=True, help="Show no progress or summary."),
        click.option(
            "--similar-labels",
            type=click.Choice(["refuse", "merge", "keep"]),
            default="refuse",
            show_default=True,
            help="For labels that differ only by case or spaces.",
        ),
        click.option(
            "--delimiter",
            metavar="CHARACTER",
            callback=lambda _, __, text: "\t" if text == r"\t" else text,
            help=r"CSV: detected by default. \t is a tab.",
        ),
        click.option("--quote", metavar="CHARACTER", default='"', help="CSV: '' for no quoting."),
        click.option("--skip-rows", type=click.IntRange(0), help="CSV: lines above the header."),
        click.option("--encoding", default="utf-8", show_default=True, help="CSV: such as cp1252."),
        click.option("--decimal", type=click.Choice(".,"), default=".", help="CSV: decimal mark."),
        click.option("--thousands", metavar="CHARACTER", help="CSV: mark between thousands."),
        click.option(
            "--na",
            multiple=True,
            help="CSV: what marks a missing cell, besides NA, null and the like. Repeatable.",
        ),
        click.option(
            "--numeric", **column, help="CSV: numbers, despite leading zeros. Repeatable."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


_TARGET = click.option("--target", metavar="COLUMN", required=True, help="The column of labels.")
_ENSEMBLE = "ensemble"


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(fastmcs.__version__, prog_name="fastmcs")
def main() -> None:
    """Resample imbalanced data in Parquet and CSV files.

    \b
    Examples:
      fastmcs resample train.parquet balanced.parquet --target fraud --method mcs-gmm --seed 0
      fastmcs compare train.csv --target fraud --plot comparison.png
    """


@main.command()
@click.argument("source")
@click.argument("destination")
@_TARGET
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    multiple=True,
    default=["mcs-gmm"],
    show_default=True,
    help="Repeat it to run several in turn, each with a --ratio of its own or all with none.",
)
@click.option(
    "--param",
    "-p",
    metavar="[METHOD.]NAME=VALUE",
    multiple=True,
    help="A parameter of the methods that have it, such as k_neighbors=3. Repeatable.",
)
@click.option("--within", metavar="COLUMN", help="Resample each fold or site on its own.")
@click.option("--only-synthetic", is_flag=True, help="Leave out the real rows.")
@click.option("--provenance", is_flag=True, help="Add the columns synthetic and parent_row.")
@click.option("--report", metavar="FILE", help="Write the seed, counts and findings as JSON.")
@click.option("--batch-rows", type=click.IntRange(1), help="By default about 16 MB of rows.")
@_shared_options
def resample(
    method: tuple[str, ...],
    param: tuple[str, ...],
    ratio: tuple[str, ...],
    seed: int | None,
    categorical: tuple[str, ...],
    passthrough: tuple[str, ...],
    threads: int | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Add or drop rows of a file of any size.

    SOURCE is a Parquet file, a folder of them, or CSV. DESTINATION ends in .parquet, .csv or .tsv,
    and appears whole or not at all. Split off your test rows first.

    \b
    Examples:
      fastmcs resample train.parquet balanced.parquet --target fraud --seed 0
      fastmcs resample train.csv out.csv --target fraud --method smote -p k_neighbors=3 --ratio 0.5
      fastmcs resample days/ out.parquet --target fraud --within site --report run.json
      fastmcs resample big.parquet out.parquet --target fraud \\
          --method random-under --ratio 0=1000000 --method mcs-gmm --ratio 0.25
    """
    shared = {"random_state": seed, "n_jobs": threads, "verbose": not quiet and sys.stderr.isatty()}
    samplers = make_samplers(method, ratio, param, categorical, passthrough, **shared)
    sampler = fastmcs.Chain(*samplers) if samplers[1:] else samplers[0]
    report = fastmcs.resample_file(sampler, **options)
    if not quiet:
        click.echo(_summary(report))


@main.command()
@click.argument("source")
@_TARGET
@click.option(
    "--method",
    type=click.Choice([*METHODS, _ENSEMBLE], case_sensitive=False),
    multiple=True,
    default=["mcs-gmm", "pdfos", "smote", "random-over", "random-under", _ENSEMBLE],
    show_default=True,
    help="Repeatable.",
)
@click.option(
    "--metric",
    metavar="NAME",
    default="g_mean",
    show_default=True,
    help="What the methods are ranked by: g_mean, f1, roc_auc, average_precision, brier, or the "
    "name of a scikit-learn scorer.",
)
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True)
@click.option("--groups", metavar="COLUMN", help="Keep the rows of each value in one fold.")
@click.option("--plot", metavar="FILE", help="Save a chart, such as comparison.png.")
@_shared_options
def compare(
    source: str,
    target: str,
    method: tuple[str, ...],
    metric: str,
    folds: int,
    groups: str | None,
    plot: str | None,
    ratio: tuple[str, ...],
    seed: int | None,
    categorical: tuple[str, ...],
    passthrough: tuple[str, ...],
    threads: int | None,
    overwrite: bool,
    quiet: bool,
    similar_labels: str,
    **csv: Any,
) -> None:
    """Cross-validate methods against not resampling.

    SOURCE is a Parquet file, a folder of them, or CSV. It is read into memory.

    \b
    Examples:
      fastmcs compare train.csv --target fraud --plot comparison.png
      fastmcs compare train.parquet --target fraud --method smote --method adasyn --groups customer
    """
    from fastmcs._utils.extras import require

    require("pyarrow", "files")
    from fastmcs.cli.comparing import compare_file

    methods = [name for name in dict.fromkeys(method) if name != _ENSEMBLE]
    ratios = ratio * len(methods) if len(ratio) == 1 else ratio
    samplers = make_samplers(methods, ratios, (), (), ())
    if _ENSEMBLE in method:
        samplers.append(fastmcs.ResampledEnsemble())
    result = compare_file(
        Path(source),
        target,
        samplers,
        groups=groups,
        categorical=[*categorical] or "auto",
        passthrough=[*passthrough],
        plot=None if plot is None else Path(plot),
        overwrite=overwrite,
        similar_labels=similar_labels,
        csv=csv,
        metric=metric,
        cv=folds,
        n_jobs=threads,
        random_state=seed,
        verbose=not quiet and sys.stderr.isatty(),
    )
    click.echo(result)


@main.command()
def warmup() -> None:
    """Compile all kernels now, so that no later run waits.

    \b
    Example, in a Dockerfile:
      RUN fastmcs warmup
    """
    from fastmcs.cli.warmup import warm_up

    click.echo(warm_up())
