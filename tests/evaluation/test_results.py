import numpy as np
import pytest
from scipy import stats

from fastmcs.evaluation.study import Study
from tests.evaluation.made import made

FOLDS = np.array([0.5, 0.7, 0.6, 0.8, 0.4])
WOBBLE = np.array([0.01, -0.01, 0.02, -0.02, 0])


@pytest.mark.parametrize(("factor", "clear"), [(0.99, False), (1.01, True)])
def test_a_lead_counts_past_the_corrected_paired_t_interval(factor, clear):
    noise = stats.t.ppf(0.975, 4) * WOBBLE.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    result = made(FOLDS - 0.3, FOLDS, FOLDS - 0.2, FOLDS + WOBBLE + factor * noise)
    assert result.within_noise().tolist() == [[False, not clear, False, True]]
    assert ("Resample." if clear else "no clear gain") in str(result)
    assert "SMOTE over class weights" in str(result)
    assert f"Use {'SMOTE' if clear else 'class weights'}" in str(result)
    assert f"{'beyond' if clear else 'within'} the folds' noise (±{noise:.3f})" in str(result)


def test_a_baseline_that_clearly_wins_advises_against_resampling():
    result = made(FOLDS - 0.3, FOLDS, FOLDS, FOLDS - 0.1 + WOBBLE)
    assert "Do not resample." in str(result)
    assert result.best() == ("tree", "class weights")
    assert result.best("brier") == ("tree", "no resampling")


def test_one_fold_judges_nothing():
    result = made([0.1], [0.2], [0.3], [0.9])
    assert result.within_noise().all()
    assert "one fold cannot judge" in str(result)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_frames(backend):
    result = made(FOLDS, FOLDS, FOLDS, FOLDS + 0.1)
    frame = result.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    np.testing.assert_allclose(frame["f1"], [0.6, 0.6, 0.6, 0.7])
    np.testing.assert_allclose(frame["f1_std"], FOLDS.std(ddof=1))
    folds = Study({"a": result, "b": result}).to_frame(backend, folds=True)
    np.testing.assert_array_equal(folds["fold"], np.arange(40) % 5)


def test_wins_share_ties_and_a_failure_comes_last():
    study = Study({"a": made([0.1], [0.5], [0.5], [np.nan]), "b": made([0.1], [0.2], [0.3], [0.4])})
    assert list(study.wins().values()) == [0, 0.5, 0.5, 1]
    assert list(study.mean_ranks().values()) == [3.5, 2.25, 1.75, 2.5]
    assert study.wins("brier")["no resampling"] == 2
    assert "tuned threshold  0.400  0.5 1.75" in str(study)


def test_a_study_needs_the_same_methods():
    with pytest.raises(ValueError, match="same classifiers, methods"):
        Study({"a": made(*[FOLDS] * 4), "b": made(*[FOLDS] * 4, sampler="other")})
