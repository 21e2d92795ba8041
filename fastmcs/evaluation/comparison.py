"""Should I resample, and how?"""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils.parallel import Parallel, delayed

from fastmcs._utils.parameters import RandomStateLike, check_choice, resolve_seed
from fastmcs._utils.progress import progress
from fastmcs.evaluation.baselines import BASELINES
from fastmcs.evaluation.data import Data, Fold
from fastmcs.evaluation.naming import by_name
from fastmcs.evaluation.results import Comparison
from fastmcs.evaluation.scoring import METRICS
from fastmcs.evaluation.study import Study
from fastmcs.evaluation.trial import Outcome, Trial
from fastmcs.samplers.over.mcsgmm.sampler import MCSGMM
from fastmcs.samplers.over.pdfos import PDFOS
from fastmcs.samplers.over.smote import SMOTE


def compare(
    X: Any,
    y: Any = None,
    samplers: Any = None,
    classifiers: Any = None,
    *,
    metric: str = "g_mean",
    cv: Any = 5,
    groups: Any = None,
    preprocessor: Any = "auto",
    categorical_features: Any = "auto",
    passthrough: Any = None,
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
    verbose: bool = True,
) -> Any:
    """Cross-validate samplers against no resampling, class weights and a tuned threshold.

    Every method sees the same folds. Resampling, preprocessing and tuning use the training rows
    of a fold only, so each score is measured on real rows that played no part in the fit.

    Parameters
    ----------
    X : array, list of rows or data frame; or a dict of data sets
        A dict maps names to `(X, y)` or `(X, y, groups)`.
    y : array, list, series or None
        The labels. With two classes the rarer is the positive one. With more, F1, ROC AUC and
        average precision are means over the classes.
    samplers : sampler, list, dict or None, default=None
        Anything with `fit_resample`. A dict gives the names. By default `MCSGMM`, `PDFOS` and
        `SMOTE`.
    classifiers : classifier, list, dict or None, default=None
        By default logistic regression and gradient boosting.
    metric : {"g_mean", "f1", "roc_auc", "average_precision", "brier"}, default="g_mean"
        What the methods are ranked by. The threshold is tuned for F1 with "f1", else for G-mean.
    cv : int, splitter or list of splits, default=5
        A number gives shuffled, stratified folds.
    groups : array-like of shape (n_rows,) or None, default=None
        Rows of one group stay on one side of every split.
    preprocessor : "auto", transformer or None, default="auto"
        "auto" gives the classifier standardised numbers with medians for missing values, and
        indicators for categories. A transformer takes its place, and runs before the sampler.
    categorical_features, passthrough
        As for the samplers, for "auto" preprocessing and the default samplers. The classifiers
        do not see the columns in `passthrough`.
    n_jobs : int or None, default=None
        Processes, as in scikit-learn. The scores do not depend on it.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the folds, and every estimator whose own `random_state` is `None`.
    verbose : bool, default=True
        Whether to show a progress bar, on standard error.

    Returns
    -------
    Comparison, or Study for a dict of data sets
        Print it, or call `to_frame`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fastmcs import SMOTE, compare
    >>> X, y = make_classification(300, weights=[0.9], random_state=0)
    >>> result = compare(X, y, SMOTE(), LogisticRegression(), random_state=0, verbose=False)
    >>> result.methods
    ('no resampling', 'class weights', 'tuned threshold', 'SMOTE')
    >>> result.scores["g_mean"].shape  # classifiers, methods, folds
    (1, 4, 5)
    """
    check_choice("metric", metric, [name for name in METRICS if name != "seconds"])
    automatic = isinstance(preprocessor, str) and preprocessor == "auto"
    if not (automatic or preprocessor is None or hasattr(preprocessor, "fit_transform")):
        raise TypeError(
            f"preprocessor must be 'auto', a transformer or None, got {preprocessor!r}."
        )
    seed = resolve_seed(random_state)
    columns = {"categorical_features": categorical_features, "passthrough": passthrough}
    methods = _methods(samplers, columns if automatic or preprocessor is None else {})
    classifiers = _classifiers(classifiers)
    if isinstance(cv, Iterator):
        cv = list(cv)

    # Every data set is checked before the first fit.
    splits: dict[str, tuple[Data, list[Fold]]] = {}
    for name, parts in _data_sets(X, y, groups).items():
        try:
            data = Data.read(*parts, columns=columns if automatic else None)
            splits[name] = data, data.folds(cv, seed % 2**32)
        except (TypeError, ValueError) as error:
            if isinstance(X, Mapping):
                error.add_note(f"In the data set {name!r}.")
            raise

    tasks = [
        delayed(Trial(data, fold, classifiers, preprocessor, metric, (seed + at) % 2**31).run)(
            *pair
        )
        for data, folds in splits.values()
        for at, fold in enumerate(folds)
        for pair in methods.items()
    ]
    outcomes = []
    with progress(verbose, "compare", len(tasks), "trials") as advance:
        for outcome in Parallel(n_jobs, return_as="generator")(tasks):
            outcomes.append(outcome)
            advance(1)

    results, remaining = {}, iter(outcomes)
    for name, (data, folds) in splits.items():
        grid = [{method: next(remaining) for method in methods} for _ in folds]
        results[name] = _collect(data, folds, grid, tuple(classifiers), metric, seed)
    return Study(results) if isinstance(X, Mapping) else results[""]


def _data_sets(X: Any, y: Any, groups: Any) -> dict[str, tuple[Any, Any, Any]]:
    if not isinstance(X, Mapping):
        return {"": (X, y, groups)}
    valid = all(isinstance(parts, tuple) and len(parts) in (2, 3) for parts in X.values())
    if not (X and valid and y is None and groups is None):
        raise TypeError(
            "A dict of data sets must map names to (X, y) or (X, y, groups), with no y or groups "
            "beside it. Give samplers and classifiers by keyword."
        )
    return {str(name): (*parts, None)[:3] for name, parts in X.items()}


def _methods(samplers: Any, columns: dict[str, Any]) -> dict[str, Any]:
    if samplers is None:
        samplers = [MCSGMM(**columns), PDFOS(**columns), SMOTE(**columns)]
    named = by_name(samplers, "samplers", ("fit_resample",))
    if taken := sorted(named.keys() & BASELINES):
        raise ValueError(f"samplers uses the name {taken[0]!r}, which is always in the comparison.")
    return dict.fromkeys(BASELINES) | named


def _classifiers(classifiers: Any) -> dict[str, Any]:
    if classifiers is None:
        return {
            "logistic regression": LogisticRegression(max_iter=1_000),
            # Early stopping would validate on synthetic rows whose parents it trains on.
            "gradient boosting": HistGradientBoostingClassifier(early_stopping=False),
        }
    named = by_name(classifiers, "classifiers", ("predict_proba", "decision_function"))
    if not named:
        raise ValueError("classifiers is empty.")
    return named


def _collect(
    data: Data,
    folds: list[Fold],
    grid: list[dict[str, Outcome]],
    classifiers: tuple[str, ...],
    metric: str,
    seed: int,
) -> Comparison:
    """The outcomes of each fold and method, as one result."""
    scores = np.array([[outcome.scores for outcome in fold.values()] for fold in grid])
    failures: dict[tuple[str, str], str] = {}
    for fold in grid:
        for method, outcome in fold.items():
            for classifier, error in outcome.errors.items():
                failures.setdefault((classifier, method), error)
    for method, error in {method: error for (_, method), error in failures.items()}.items():
        warnings.warn(f"{method} failed, and has no score: {error}", UserWarning, stacklevel=3)
    return Comparison(
        classifiers=classifiers,
        methods=tuple(grid[0]),
        scores=dict(zip(METRICS, scores.transpose(3, 2, 1, 0), strict=True)),
        metric=metric,
        counts=data.counts,
        test_ratio=float(np.mean([len(test) / len(train) for train, test in folds])),
        seed=seed,
        left_out=data.left_out,
        failures=failures,
    )
