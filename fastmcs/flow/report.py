"""What a sampler did."""

import copy
from collections import defaultdict
from typing import Any

import numpy as np

from fastmcs.flow.fitted import Fitted
from fastmcs.flow.plan import Plan
from fastmcs.flow.roles import Role
from fastmcs_kernels.cells import column_cells
from fastmcs_kernels.draws import KEPT, draw

#: The share of cells out of bounds is counted on at most this many of a class's new cells.
_CELLS_CHECKED = 2_000_000
_NAMES_SHOWN = 12


def plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, dict):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _key(key: Any) -> Any:
    return str(key) if isinstance(key, tuple) else plain(key)


def _describe(plan: Plan, n_added: int, names: list[Any]) -> dict[str, Any]:
    drawn = [names[at] for at in plan.drawn]
    n_checked = min(n_added, _CELLS_CHECKED // max(len(names), 1))
    outside = draw(plan.recipe, 0, n_checked, column_cells([]))
    kept = plan.recipe.columns[KEPT, plan.drawn]
    return {
        "fallbacks": plan.fallbacks,
        "out_of_bounds_share": outside / max(n_checked * len(drawn), 1),
        "kept_values": {name: v for name, v in zip(drawn, kept, strict=True) if v == v},
        **plan.findings,
        **{
            finding: {name: values[..., at] for at, name in enumerate(drawn)}
            for finding, values in plan.column_findings.items()
        },
    }


def _by_value(mapping: dict[Any, Any], indent: str) -> list[str]:
    """A line for each distinct value, with the columns that have it."""
    groups = defaultdict(list)
    for name, value in mapping.items():
        groups[value].append(repr(name))
    return [
        f"{indent}{value}: {', '.join(names[:_NAMES_SHOWN])}"
        + (f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else "")
        for value, names in sorted(groups.items())
    ]


class Report:
    """Counts, column roles, fallbacks and the method's findings. Print it, or call `to_dict`."""

    def __init__(self, sampler: str, fitted: Fitted) -> None:
        schema = fitted.columns.schema
        numeric = [schema.names[at] for at in schema.numeric]
        roles = [Role(role).name.lower().replace("_", " ") for role in fitted.columns.roles]
        content = {
            "sampler": sampler,
            "seed": fitted.seed,
            "counts_before": fitted.counts,
            "counts_after": {c: n + fitted.added.get(c, 0) for c, n in fitted.counts.items()},
            "roles": dict(zip(schema.names, roles, strict=True)),
            "classes": {
                p.label: _describe(p, fitted.added[p.label], numeric) for p in fitted.plans
            },
        }
        self._content: dict[str, Any] = plain(content)

    def to_dict(self) -> dict[str, Any]:
        """Everything in the report, in types that `json.dumps` takes."""
        return copy.deepcopy(self._content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self._content == other._content

    def __repr__(self) -> str:
        content = self._content
        lines = [f"{content['sampler']}, seed {content['seed']}", "Columns"]
        lines += _by_value(content["roles"], "  ")
        for label, before in content["counts_before"].items():
            lines.append(f"Class {label!r}: {before:,} -> {content['counts_after'][label]:,} rows")
            for finding, value in content["classes"].get(label, {}).items():
                title = finding.replace("_", " ")
                if finding == "fallbacks":
                    lines += [f"  {fallback}" for fallback in value]
                elif isinstance(value, dict):
                    # Lists of numbers, such as curves, are for `to_dict` and the plots.
                    if value and not any(isinstance(item, list) for item in value.values()):
                        lines += [f"  {title}", *_by_value(value, "    ")]
                elif not isinstance(value, list):
                    lines.append(f"  {title}: {f'{value:.4g}' if type(value) is float else value}")
        return "\n".join(lines)
