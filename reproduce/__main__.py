"""Run the experiments, and print their tables."""

import re
import runpy
from functools import partial
from pathlib import Path

import click

from reproduce import ensemble, mcs_gmm, pdfos, wide

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
TABLES = {
    "mcs-gmm": mcs_gmm.run,
    "pdfos": pdfos.run,
    "tuning": wide.run_tuning,
    "ensemble": ensemble.run,
    "held-out": wide.run_held_out,
}
#: Experiments that print for themselves.
SCRIPTS = {"rbf-vs-svc": partial(runpy.run_module, "reproduce.rbf_vs_svc", run_name="__main__")}


def update(page: str, name: str, table: str) -> str:
    """`page`, with `table` between the two comments that mark `name`."""
    marked = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, count = marked.subn(lambda found: f"{found[1]}\n{table}\n\n{found[2]}", page)
    if not count:
        raise click.ClickException(f"{PAGE} has no place marked for the table {name!r}.")
    return page


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*TABLES, *SCRIPTS]))
@click.option("--write", is_flag=True, help="Also replace the tables in docs/results.md.")
def main(names: tuple[str, ...], write: bool) -> None:
    """Run the experiments named, or all of them."""
    for experiment in names or (*TABLES, *SCRIPTS):
        if experiment in SCRIPTS:
            SCRIPTS[experiment]()
            continue
        for name, table in TABLES[experiment]().items():
            click.echo(f"\n## {name}\n\n{table}")
            if write:
                PAGE.write_text(update(PAGE.read_text("utf-8"), name, table), "utf-8")


if __name__ == "__main__":
    main()
