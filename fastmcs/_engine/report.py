"""What a sampler did."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmcs._engine.closeness import closeness, real_and_new
from fastmcs._engine.drawing import Plans
from fastmcs._engine.plan import Plan
from fastmcs._engine.resampling import Resampling
from fastmcs._engine.summary import summarise
from fastmcs._tables.roles import Columns, Role
from fastmcs_kernels.draw import identities, rules, scores
from fastmcs_kernels.survey.tally import N_LEVELS, N_VALID, PRESENT


def plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, dict):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _key(key: Any) -> Any:
    return str(key) if isinstance(key, tuple) else plain(key)


def _identities(plan: Plan, names: list[Any]) -> list[dict[str, Any]]:
    found = []
    for terms, weights in zip(*plan.arrays.identities, strict=True):
        columns = terms[identities.COLUMNS :][: terms[identities.SIZE]]
        named = {
            names[at]: w for at, w in zip(columns, weights[identities.WEIGHTS :], strict=False)
        }
        found.append({"weights": named, "sum": weights[identities.SUM]})
    return found


def _rules(plan: Plan, names: list[Any]) -> dict[str, Any]:
    """What was found of the class's columns, and holds in its new rows."""
    masses, steps = {}, {}
    for at in plan.drawn.tolist():
        rule = plan.arrays.rules[:, at]
        if count := int(rule[rules.N_MASSES]):
            masses[names[at]] = rule[rules.MASSES :][:count]
        if rule[rules.SCALE] and rule[rules.STEP] != rule[rules.SCALE]:
            steps[names[at]] = rule[rules.STEP] / rule[rules.SCALE]
    return {
        "point_masses": masses,
        "kept_values": {name: values[0] for name, values in masses.items()},
        "multiples_of": steps,
        "normal_scores": [names[int(at)] for at in plan.arrays.quantiles[:, scores.COLUMN]],
        "identities": _identities(plan, names),
    }


def _describe(plans: Plans, plan: Plan, names: list[Any]) -> dict[str, Any]:
    drawn = [names[at] for at in plan.drawn]
    described: dict[str, Any] = {"fallbacks": plan.fallbacks}
    if plans.constraint is not None:
        described["rows_redrawn"], described["rows_copied"] = plans.constraint_counts(plan)
    real, new, outside = real_and_new(plans, plan)
    return {
        **described,
        "out_of_bounds_share": outside / max(new.size, 1),
        **_rules(plan, names),
        "columns": dict(zip(drawn, closeness(real, new), strict=True)),
        **plan.findings,
        **{
            finding: {name: values[..., at] for at, name in enumerate(drawn)}
            for finding, values in plan.column_findings.items()
        },
    }


def _values(columns: Columns, names: list[Any]) -> dict[str, dict[Any, Any]]:
    """The levels of drawn columns, and the sentinels of all that count in distances."""
    found: dict[str, dict[Any, Any]] = {"levels": {}, "sentinels": {}}
    described, roles = columns.described, columns.numeric_roles
    special = (described[N_LEVELS] > 0) | (described[N_VALID] < columns.tallies[:, PRESENT])
    for at in (special & (roles <= Role.FLAG.value)).nonzero()[0].tolist():
        levels, sentinels = columns.values(at)
        if len(levels) > 1 and roles[at] != Role.FLAG:
            found["levels"][names[at]] = levels
        if len(sentinels):
            found["sentinels"][names[at]] = sentinels
    return found


def _step(sampler: str, resampling: Resampling, brief: bool) -> dict[str, Any]:
    content: dict[str, Any] = {
        "sampler": sampler,
        "seed": resampling.seed,
        "counts_before": resampling.counts,
        "counts_after": resampling.counts_after,
    }
    numeric, plans = [], None if brief else resampling.plans
    if columns := resampling.columns:
        numeric = [columns.schema.names[at] for at in columns.schema.numeric]
        values = {"levels": {}, "sentinels": {}} if brief else _values(columns, numeric)
        content |= {"roles": columns.role_names, **values}
    classes = {c: _describe(plans, p, numeric) for c, p in plans.by_class.items()} if plans else {}
    return content | {"classes": classes}


class Report:
    """Counts, column roles, findings, and how close the new rows are. Print it, or `to_dict`."""

    def __init__(
        self, names: Sequence[str], steps: Sequence[Resampling], brief: bool = False
    ) -> None:
        """`names` are those of the sampler, then for a chain those of its `steps`.

        A `brief` report has only the counts and the roles.
        """
        parts = [_step(*pair, brief) for pair in zip(names[1:] or names, steps, strict=False)]
        content = parts[0]
        if names[1:]:
            seeds = {step.seed for step in steps} - {None}
            before, after = steps[0].counts, steps[-1].counts_after
            content = {
                "sampler": names[0],
                "seed": seeds.pop() if len(seeds) == 1 else None,
                "counts_before": before,
                "counts_after": dict.fromkeys(before, 0) | after,
                "classes": {},
                "steps": parts,
            }
        self._content: dict[str, Any] = plain(content)

    def to_dict(self) -> dict[str, Any]:
        """Everything in the report, in types that `json.dumps` takes."""
        return copy.deepcopy(self._content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self._content == other._content

    def __repr__(self) -> str:
        return summarise(self._content)
