"""The `fastmcs` command. It imports the library only once there is work to do."""

import contextlib
import errno
import json
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import click

import fastmcs

#: Each method's sampler.
METHODS = {
    "mcs-gmm": "MCSGMM",
    "pdfos": "PDFOS",
    "smote": "SMOTE",
    "borderline-smote": "BorderlineSMOTE",
    "adasyn": "ADASYN",
    "safe-level-smote": "SafeLevelSMOTE",
    "loras": "LoRAS",
}
#: The parameters that have options of their own.
_OPTIONS = {
    "sampling_strategy": "--ratio",
    "random_state": "--seed",
    "n_jobs": "--threads",
    "categorical_features": "--categorical",
    "passthrough": "--passthrough",
    "verbose": "--quiet",
}
_NOT_DRAWN = {
    "Categories": ("category",),
    "Copied": ("copied", "passthrough", "large integer", "id"),
}
#: The library's words for things, and the command's.
_WORDING = {
    r" \(\w+=(True|\d+|'.*?'|\".*?\"|\[.*?\])\)": "",
    r"(^|(?<=: ))X has": "The source has",
    r"((?<=^)|(?<=: ))y (?=has|is)": "The target ",
    "which X lacks": "which is not among the features",
    "but y holds": "but the target holds",
    "pass a dict": "pass CLASS=TOTAL,...",
    **{rf"(^|(?<=: )){name}\b": flag for name, flag in _OPTIONS.items()},
}


def _one_line(message: object) -> str:
    line = " ".join(part.strip() for part in str(message).splitlines())
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def _fail(message: object, status: int) -> NoReturn:
    click.echo(f"Error: {_one_line(message)}", err=True)
    sys.exit(status)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"There is no room for the output ({error.strerror}), so nothing was written."
    message = str(error) or type(error).__name__
    for pattern, words in _WORDING.items():
        message = re.sub(pattern, words, message)
    return message


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    click.echo(f"Warning: {_one_line(message)}", err=True)


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except KeyboardInterrupt:
        _fail("Interrupted.", 128 + signal.SIGINT)
    except (ValueError, TypeError, OSError, MemoryError, ImportError, NotImplementedError) as error:
        _fail(_explain(error), 1)


class _Commands(click.Group):
    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _one_line_errors():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        # A scheduler stops a job with SIGTERM. As an exception, it lets the drafts be removed.
        before = signal.signal(signal.SIGTERM, lambda number, _: _fail("Terminated.", 128 + number))
        try:
            with _one_line_errors(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        finally:
            signal.signal(signal.SIGTERM, before)


def _parse_ratio(ctx: click.Context, parameter: click.Parameter, text: str) -> Any:
    with contextlib.suppress(ValueError):
        return float(text)
    if "=" not in text:
        return text
    try:
        return {label: int(n) for label, n in (pair.rsplit("=", 1) for pair in text.split(","))}
    except ValueError:
        raise click.BadParameter(f"{text!r} is not of the form CLASS=TOTAL,CLASS=TOTAL.") from None


def _parse_parameters(
    ctx: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Any]:
    parsed = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        name = name.replace("-", "_")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not of the form NAME=VALUE.")
        if name in _OPTIONS:
            raise click.BadParameter(f"{name} is set with {_OPTIONS[name]}.")
        try:
            parsed[name] = json.loads(
                {"True": "true", "False": "false", "None": "null"}.get(text, text)
            )
        except ValueError:
            parsed[name] = text
    return parsed


def _sampler(method: str, own: dict[str, Any], **shared: Any) -> Any:
    sampler = getattr(fastmcs, METHODS[method])(**shared)
    known = [name for name in sampler.get_params() if name not in (*_OPTIONS, "constraint")]
    if unknown := [name for name in own if name not in known]:
        raise click.UsageError(
            f"{method} has no parameter {unknown[0]!r}, only {', '.join(known)}."
        )
    return sampler.set_params(**own)


def _columns(categorical: tuple[str, ...], passthrough: tuple[str, ...]) -> dict[str, Any]:
    return {
        "categorical_features": list(categorical) or "auto",
        "passthrough": list(passthrough) or None,
    }


def _summary(report: dict[str, Any]) -> str:
    """The counts, the columns that were not drawn as numbers, and the seed."""
    lines = [
        f"Class {label!r}: {before:,} -> {report['counts_after'][label]:,} rows"
        for label, before in report["counts_before"].items()
    ]
    parts = report["groups"].values() if "groups" in report else [report]
    roles = [pair for part in parts for pair in part.get("roles", {}).items()]
    for title, wanted in _NOT_DRAWN.items():
        if names := list(dict.fromkeys(repr(name) for name, role in roles if role in wanted)):
            more = f" and {len(names) - 12:,} more" * (len(names) > 12)
            lines.append(f"{title}: {', '.join(names[:12])}{more}")
    return "\n".join([*lines, f"Seed: {report['seed']}"])


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of both commands that read a source."""
    column: dict[str, Any] = {"metavar": "COLUMN", "multiple": True}
    options = [
        click.option(
            "--ratio",
            default="auto",
            callback=_parse_ratio,
            help="Each class's least ratio to the largest, such as 0.5; or CLASS=TOTAL,...; or "
            "'minority'. By default all classes grow to the largest.",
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
_METHOD = click.Choice(list(METHODS), case_sensitive=False)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(fastmcs.__version__, prog_name="fastmcs")
def main() -> None:
    """Oversample imbalanced data in Parquet and CSV files.

    \b
    Examples:
      fastmcs resample train.parquet balanced.parquet --target fraud --method mcs-gmm --seed 0
      fastmcs compare train.csv --target fraud --plot comparison.png
    """


@main.command()
@click.argument("source")
@click.argument("destination")
@_TARGET
@click.option("--method", type=_METHOD, default="mcs-gmm", show_default=True)
@click.option(
    "--param",
    "-p",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_parameters,
    help="A parameter of the method, such as k_neighbors=3. Repeatable.",
)
@click.option("--within", metavar="COLUMN", help="Resample each fold or site on its own.")
@click.option("--only-synthetic", is_flag=True, help="Leave out the real rows.")
@click.option("--provenance", is_flag=True, help="Add the columns synthetic and parent_row.")
@click.option("--report", metavar="FILE", help="Write the seed, counts and findings as JSON.")
@click.option("--batch-rows", type=click.IntRange(1), help="By default about 16 MB of rows.")
@_shared_options
def resample(
    method: str,
    param: dict[str, Any],
    ratio: Any,
    seed: int | None,
    categorical: tuple[str, ...],
    passthrough: tuple[str, ...],
    threads: int | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Add synthetic rows to a file of any size.

    SOURCE is a Parquet file, a folder of them, or CSV. DESTINATION ends in .parquet, .csv or .tsv,
    and appears whole or not at all. Split off your test rows first.

    \b
    Examples:
      fastmcs resample train.parquet balanced.parquet --target fraud --seed 0
      fastmcs resample train.csv out.csv --target fraud --method smote -p k_neighbors=3 --ratio 0.5
      fastmcs resample days/ out.parquet --target fraud --within site --report run.json
    """
    sampler = _sampler(
        method,
        param,
        sampling_strategy=ratio,
        random_state=seed,
        n_jobs=threads,
        verbose=not quiet and sys.stderr.isatty(),
        **_columns(categorical, passthrough),
    )
    report = fastmcs.resample_file(sampler, **options)
    if not quiet:
        click.echo(_summary(report))


@main.command()
@click.argument("source")
@_TARGET
@click.option(
    "--method",
    type=_METHOD,
    multiple=True,
    default=["mcs-gmm", "pdfos", "smote"],
    show_default=True,
    help="Repeatable.",
)
@click.option(
    "--metric",
    type=click.Choice(["g_mean", "f1", "roc_auc", "average_precision", "brier"]),
    default="g_mean",
    show_default=True,
    help="What the methods are ranked by.",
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
    ratio: Any,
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
    from fastmcs._extras import require

    require("pyarrow", "files")
    from fastmcs.etl.comparing import compare_file

    columns = _columns(categorical, passthrough)
    samplers = [
        _sampler(name, {}, sampling_strategy=ratio, **columns) for name in dict.fromkeys(method)
    ]
    result = compare_file(
        Path(source),
        target,
        samplers,
        groups=groups,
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
    from fastmcs._warmup import warm_up

    click.echo(warm_up())
