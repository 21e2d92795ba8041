"""A report in words."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from fastmcs._utils.messages import listed

_WORST_SHOWN = 3
_ROLES = {
    "continuous": "Drawn",
    "integer": "Drawn as whole numbers",
    "flag": "Copied, with two values",
    "category": "Copied, as categories",
    "id": "Copied and left out of distances, as IDs",
    "large integer": "Copied and left out of distances, as very large integers",
    "copied": "Copied and left out of distances, for their type",
    "passthrough": "Copied and left out of distances, as passthrough",
}
#: Where no row is drawn, a role says only how a column counts.
_ROLES_IN_DISTANCES = {
    role: f"{'In' if at < 4 else 'Left out of'} distances, as {role}"
    for at, role in enumerate(_ROLES)
}
#: MCS-GMM's overlap cases.
OVERLAPS = {
    "A": "the classes are apart",
    "B": "others stop short of this class's mean",
    "C": "others reach past this class's mean",
    "D": "others cover this class",
}
_FINDINGS = {
    "rows_redrawn": "Rows that broke the constraint and were drawn again: {:,}",
    "rows_copied": "Of those, rows that ended as copies of a real row: {:,}",
    "components": "Gaussians fitted to this class: {}",
    "rival_components": "Gaussians fitted to the other classes: {}",
    "class_gaussian_weight": "Share of all rows under this class's Gaussian: {:.1%}",
    "bandwidth": "Bandwidth: {:.3g} deviations",
    "rank": "Independent directions among the columns: {}",
    "border_rows": "Real rows on the border, from which new ones start: {:,}",
    "rows_with_foreign_neighbors": "Real rows with a neighbour of another class: {:,}",
    "unsafe_rows": "Real rows with no neighbour of their own class: {:,}",
    "n_affine": "Noisy copies averaged in each new row: {:,}",
}


def _with_values(title: str, columns: dict[Any, Any]) -> Iterator[str]:
    def spell(name: Any) -> str:
        values = columns[name] if isinstance(columns[name], list) else [columns[name]]
        return f"{name!r} ({', '.join(f'{value:.7g}' for value in values)})"

    if columns:
        yield f"{title}: {listed(columns, spell)}"


def _grouped(columns: dict[Any, str], titles: dict[str, str]) -> Iterator[str]:
    groups = defaultdict(list)
    for name, value in columns.items():
        groups[value].append(name)
    return (f"{title}: {listed(groups[key])}" for key, title in titles.items() if key in groups)


def _equation(identity: dict[str, Any]) -> str:
    (name, unit), *others = (
        (repr(name) if isinstance(name, str) else f"column {name}", weight)
        for name, weight in identity["weights"].items()
    )
    terms = [(-weight / unit, other) for other, weight in others]
    terms += [(identity["sum"] / unit, "")] * (identity["sum"] != 0)
    right = ""
    for weight, column in sorted(terms, key=lambda term: term[0] < 0):
        size = f"{abs(weight):.6g}"
        term = column if column and size == "1" else " * ".join(filter(None, (size, column)))
        right += f" {'-' if weight < 0 else '+'} {term}"
    return f"{name} ={right.removeprefix(' +')}"


def worst_columns(figures: dict[Any, dict[str, Any]], count: int) -> list[Any]:
    """The names of the columns whose new cells are furthest from the real ones, worst first."""
    measured = [name for name in figures if figures[name]["ks"] is not None]
    return sorted(measured, key=lambda name: -figures[name]["ks"])[:count]


def _class_lines(found: dict[str, Any]) -> Iterator[str]:
    yield from found["fallbacks"]
    yield from _with_values("Values that keep their share of the rows", found["point_masses"])
    yield from _with_values("Rounded to multiples of", found["multiples_of"])
    if found["normal_scores"]:
        yield f"Skewed or heavy-tailed, so drawn by rank: {listed(found['normal_scores'])}"
    if found["identities"]:
        yield f"Holds in every row: {listed(found['identities'], _equation)}"
    if (share := found["out_of_bounds_share"]) >= 0.0005:
        yield f"Drawn cells that fell out of range, and copy a real cell instead: {share:.1%}"
    yield from (words.format(found[key]) for key, words in _FINDINGS.items() if key in found)
    overlaps = {key: f"Columns where {words}" for key, words in OVERLAPS.items()}
    yield from _grouped(found.get("categories", {}), overlaps)
    if worst := worst_columns(found["columns"], _WORST_SHOWN):
        yield "Least like the real rows (Kolmogorov-Smirnov distance, 0 to 1; mean ± deviation):"
    for name in worst:
        words = (
            "{ks:.2f}; real {real_mean:.4g} ± {real_std:.3g}, "
            "new {synthetic_mean:.4g} ± {synthetic_std:.3g}"
        )
        yield f"  {name!r}: {words.format(**found['columns'][name])}"


def summarise(report: dict[str, Any]) -> str:
    """The printed form of a report's `to_dict`."""
    lines = [report["sampler"] + f", seed {report['seed']}" * (report["seed"] is not None)]
    if "roles" in report:
        levels, before = report["levels"], report["counts_before"]
        draws = any(report["counts_after"][label] > count for label, count in before.items())
        about_columns = [
            *_grouped(report["roles"], _ROLES if draws else _ROLES_IN_DISTANCES),
            *[f"Take only the few values seen: {listed(levels)}"] * bool(levels and draws),
            *_with_values("Codes far from the other values, taken as missing", report["sentinels"]),
        ]
        lines += ["Columns", *(f"  {line}" for line in about_columns)]
    for label, count in report["counts_before"].items():
        lines.append(f"Class {label!r}: {count:,} -> {report['counts_after'][label]:,} rows")
        if label in report["classes"]:
            lines += [f"  {line}" for line in _class_lines(report["classes"][label])]
    lines += [textwrap.indent(summarise(step), "  ") for step in report.get("steps", ())]
    return "\n".join(lines)
