"""The RBF kernels and the selection engine, against refits and loops in plain NumPy."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmcs.classifiers.rbf.scaling import Scaling
from fastmcs.classifiers.rbf.selection import Selection, Task
from fastmcs_kernels.rbf.forward_selection import score_candidates, workspace
from fastmcs_kernels.rbf.nodes import add_nodes
from fastmcs_kernels.rbf.swarm import SearchSpace, fly, swarm_at
from fastmcs_kernels.runtime.random import uniforms


def gaussians(rows, centres, widths):
    return np.exp(-np.square((rows[:, None] - centres) / widths).sum(axis=2) / 2)


def design(task, nodes, intercept):
    scaled, d = (task.rows - task.scaling.origin) * task.scaling.scales, task.rows.shape[1]
    columns = gaussians(scaled, nodes[:, :d], np.exp(nodes[:, d:-1] + nodes[:, -1:]))
    return np.column_stack([np.ones(len(columns)), columns]) if intercept else columns


def ridge_fit(columns, labels, weights, penalties):
    roots = np.sqrt(weights)
    system = np.vstack([columns * roots[:, None], np.diag(np.sqrt(penalties))])
    return np.linalg.lstsq(system, np.append(labels * roots, 0 * penalties))[0]


def refit_margins(columns, task, penalties):
    """Each row's margin under a model that was really fitted without it."""
    others = ~np.eye(len(columns), dtype=bool)
    return task.labels * [
        row @ ridge_fit(columns[kept], task.labels[kept], task.weights[kept], penalties)
        for row, kept in zip(columns, others, strict=True)
    ]


def make_task(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n_rows, n_columns))
    codes = (rows[:, 0] + rng.normal(size=n_rows) > 0.5).astype(int)
    codes[:2] = 0, 1
    weights = rng.uniform(0.2, 1.8, n_rows)
    rows = rows * 10.0 ** rng.integers(-3, 4, n_columns) + 5
    return Task(rows, 2.0 * codes - 1, weights, Scaling.of(rows, codes, weights, 0), 0)


def make_nodes(count, n_columns, seed=1):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(count, n_columns)) * np.sqrt(2 / n_columns)
    return np.hstack([centres, rng.uniform(-0.5, 0.1, (count, n_columns + 1))])


def fitted(task, nodes, penalty, **options):
    selection = Selection(task, len(nodes) + 1, penalty, **options)
    return selection, selection.fit_all(nodes, lambda count: None)


@given(st.integers(1, 1200), st.integers(1, 20), st.integers(0, 7))
def test_add_nodes_sums_gaussians_into_their_outputs(n_rows, n_columns, n_nodes):
    rng = np.random.default_rng(n_rows)
    rows, centres = rng.normal(size=(n_rows, n_columns)), rng.normal(size=(n_nodes, n_columns))
    widths, weights = rng.uniform(1, 4, centres.shape), rng.normal(size=n_nodes)
    outputs, out = rng.integers(3, size=n_nodes), np.ones((3, n_rows))
    add_nodes(rows, centres, 1 / widths, weights, outputs, out)
    terms = gaussians(rows, centres, widths) * weights
    assert_allclose(out, [1 + terms[:, outputs == k].sum(axis=1) for k in range(3)], atol=1e-13)


@pytest.mark.parametrize(
    ("penalty", "ridge", "intercept"),
    [(0.0, False, False), (0.0, True, True), (2.0, True, True), (0.01, True, False)],
)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(40, 2), (530, 7)])
def test_margins_and_weights_equal_real_refits(n_rows, n_columns, penalty, ridge, intercept):
    task, nodes = make_task(n_rows, n_columns), make_nodes(6, n_columns)
    _, model = fitted(task, nodes, penalty, ridge=ridge, intercept=intercept)
    columns, penalties = design(task, nodes, intercept), np.array([0] * intercept + [penalty] * 6)
    margins = refit_margins(columns, task, penalties)
    assert_allclose(model.loo_scores * task.labels, margins, atol=1e-9)
    assert model.loo_errors[-1] == pytest.approx(np.average(margins <= 0, weights=task.weights))
    expected = ridge_fit(columns, task.labels, task.weights, penalties)
    assert_allclose([*[model.intercept] * intercept, *model.weights], expected, atol=1e-9)


def test_the_papers_penalty_is_on_the_orthogonal_columns():
    task, nodes = make_task(50, 3), make_nodes(4, 3)
    _, model = fitted(task, nodes, 0.5, ridge=False, intercept=False)
    roots = np.sqrt(task.weights)[:, None]
    basis, triangle = np.linalg.qr(design(task, nodes, False) * roots)
    margins = refit_margins(basis * np.diag(triangle) / roots, task, np.full(4, 0.5))
    assert_allclose(model.loo_scores * task.labels, margins, atol=1e-10)


def test_nearly_dependent_nodes_stay_orthogonal():
    task, nodes = make_task(600, 2), make_nodes(12, 2)
    nodes[:, -1] = 2
    selection, _ = fitted(task, nodes, 0.0, ridge=False, intercept=True)
    assert np.linalg.cond(design(task, nodes, True)) > 1e5
    basis = selection.problem.basis[:13].astype(float)
    assert_allclose(basis @ basis.T, np.eye(13), atol=1e-7)


@given(st.integers(30, 1300), st.integers(2, 12), st.integers(0, 6), st.booleans())
def test_a_candidates_cost_is_that_of_the_model_with_it(n_rows, n_columns, n_nodes, smooth):
    task, nodes = make_task(n_rows, n_columns), make_nodes(n_nodes, n_columns)
    selection, _ = fitted(task, nodes, 0.5, ridge=True, intercept=True, smooth=smooth)
    candidates, costs = make_nodes(3, n_columns, seed=2), np.empty(3)
    score_candidates(selection.problem, candidates, workspace(selection.problem, 3), costs)
    for candidate, cost in zip(candidates, costs, strict=True):
        columns = design(task, np.vstack([nodes, candidate]), True)
        weighted = columns.T * task.weights
        hat = columns @ np.linalg.solve(
            weighted @ columns + np.diag([0] + [0.5] * (n_nodes + 1)), weighted
        )
        margins = 1 - task.labels * (task.labels - hat @ task.labels) / (1 - np.diag(hat))
        if smooth:
            assert cost == pytest.approx(task.weights @ np.maximum(1 - margins, 0) ** 2, rel=1e-4)
        else:
            least, most = (task.weights @ (margins <= edge) for edge in (-1e-4, 1e-4))
            assert least - 1e-3 <= cost <= most + 1e-3


def test_a_repeated_node_is_rejected():
    task, nodes = make_task(200, 3), make_nodes(4, 3)
    selection, _ = fitted(task, nodes[:3], 0.0, ridge=False, intercept=False)
    costs = np.empty(4)
    score_candidates(selection.problem, nodes, workspace(selection.problem, 4), costs)
    assert_array_equal(np.isinf(costs), [True, True, True, False])
    assert not selection.add(nodes[0])
    assert selection.add(nodes[3])
    _, direct = fitted(task, nodes, 0.0, ridge=False, intercept=False)
    assert_array_equal(selection.margins * task.labels, direct.loo_scores)


def splitmix(key, counter):
    state = (key + counter * 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> shift) * factor % 2**64
    return ((state ^ state >> 31) + 2**63) % 2**64 - 2**63


@pytest.mark.parametrize("cuts", [(0, 8), (0, 1, 5, 8)])
def test_the_swarm_follows_the_update_rule_however_it_is_cut(cuts):
    selection, _ = fitted(make_task(700, 3), make_nodes(2, 3), 1.0, ridge=True, intercept=True)
    problem = selection.problem._replace(smooth=True)
    space, work = SearchSpace(np.full(7, -1.5), np.full(7, 1.0), 5.0), workspace(problem, 6)
    here = make_nodes(6, 3, seed=3).clip(-1.5, 1)
    swarm = swarm_at(here.copy())
    for start, stop in pairwise(cuts):
        fly(problem, space, 11, start, stop, 8, swarm, work)

    speed, bests, lowest, costs = 0 * here, here.copy(), np.full(6, np.inf), np.empty(6)
    for iteration in range(8):
        score_candidates(problem, here, work, costs)
        costs += 5 * np.square(here[:, 3:]).sum(axis=1)
        bests[costs < lowest], lowest = here[costs < lowest], np.minimum(costs, lowest)
        draws = uniforms(splitmix(11, iteration), 6 * 7 * 4).reshape(6, 7, 4).transpose(2, 0, 1)
        shift = 2 * (iteration + 1) / 8
        speed = (
            draws[0] * speed
            + draws[1] * (2.5 - shift) * (bests - here)
            + draws[2] * (0.5 + shift) * (bests[lowest.argmin()] - here)
        )
        speed = np.where(speed == 0, (2 * draws[3] - 1) * 0.125, speed.clip(-1.25, 1.25))
        here = (here + speed).clip(-1.5, 1)
    assert_allclose(swarm.positions, here, atol=1e-12)
    assert_allclose(swarm.costs, lowest)
    assert swarm.leader[0] == lowest.argmin()


def test_a_node_earns_nothing_from_rows_out_of_its_reach():
    task = make_task(200, 3)
    selection, _ = fitted(task, make_nodes(0, 3), 1e-6, ridge=False, intercept=False)
    spike, costs = np.array([[*task.scaling.apply(task.rows[0]), 0, 0, 0, -8]]), np.empty(1)
    score_candidates(selection.problem, spike, workspace(selection.problem, 1), costs)
    assert costs[0] == pytest.approx(task.weights.sum())
