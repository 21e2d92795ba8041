"""Should I resample, and how?"""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils.parallel import Parallel, delayed

from fastmcs._utils.parameters import RandomStateLike, resolve_seed
from fastmcs._utils.progress import progress
from fastmcs.classifiers.columns import left_out
from fastmcs.classifiers.ensemble import ResampledEnsemble
from fastmcs.classifiers.folds import Fold
from fastmcs.classifiers.routing import steps_of, takes_weights
from fastmcs.evaluation.baselines import BASELINES
from fastmcs.evaluation.data import Data
from fastmcs.evaluation.naming import by_name, call_for
from fastmcs.evaluation.results import Comparison, Predictions
from fastmcs.evaluation.scoring import METRICS, read_metric
from fastmcs.evaluation.study import Study
from fastmcs.evaluation.trial import Outcome, Trial
from fastmcs.samplers.over.mcsgmm.sampler import MCSGMM
from fastmcs.samplers.over.pdfos import PDFOS
from fastmcs.samplers.over.random import RandomOverSampler
from fastmcs.samplers.over.smote import SMOTE
from fastmcs.samplers.under.random import RandomUnderSampler


def compare(
    X: Any,
    y: Any = None,
    samplers: Any = None,
    classifiers: Any = None,
    *,
    metric: Any = "g_mean",
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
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
        A dict maps names to `(X, y)`, `(X, y, groups)` or `(X, y, groups, sample_weight)`.
    y : array, list, series or None
        The labels. With two classes the rarer is the positive one. With more, F1, ROC AUC and
        average precision are means over the classes.
    samplers : sampler, list, dict or None, default=None
        Anything with `fit_resample`, or a `ResampledEnsemble`, which takes each classifier as its
        estimator. A dict gives the names. By default `MCSGMM`, `PDFOS`, `SMOTE`, the two random
        samplers and the ensemble.
    classifiers : classifier, list, dict or None, default=None
        By default logistic regression and gradient boosting.
    metric : str or scorer, default="g_mean"
        What the methods are ranked by: "g_mean", "f1", "roc_auc", "average_precision", "brier", or
        any scikit-learn scorer or its name. The threshold is tuned for it if it scores decisions,
        and else for G-mean.
    cv : int, splitter or list of splits, default=5
        A number gives shuffled, stratified folds.
    groups : array-like of shape (n_rows,) or None, default=None
        Rows of one group stay on one side of every split. So do rows that are exact duplicates,
        unless chance explains that.
    sample_weight : array-like of shape (n_rows,) or None, default=None
        For the classifiers and the scores. A synthetic row takes its parent's.
    preprocessor : "auto", transformer or None, default="auto"
        "auto" gives the classifier standardised numbers with medians for missing values, and
        indicators for categories. A transformer takes its place. It runs before the sampler, unless
        that is ours and `categorical_features` names a column.
    categorical_features, passthrough
        As for the samplers; all of ours get them. No classifier sees an ID or a column in
        `passthrough`: another preprocessor, or `None`, finds zeros there.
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
    metric, scorer = read_metric(metric)
    automatic = isinstance(preprocessor, str) and preprocessor == "auto"
    if not (automatic or preprocessor is None or hasattr(preprocessor, "fit_transform")):
        raise TypeError(
            f"preprocessor must be 'auto', a transformer or None, got {preprocessor!r}."
        )
    seed = resolve_seed(random_state)
    methods = _methods(samplers, None if categorical_features is None else "auto")
    classifiers = _classifiers(classifiers, automatic, sample_weight is not None)
    if isinstance(cv, Iterator):
        cv = list(cv)

    # Every data set is checked before the first fit.
    splits: dict[str, tuple[Data, list[Fold]]] = {}
    for name, parts in _data_sets(X, y, groups, sample_weight).items():
        try:
            data = Data.read(*parts, categorical_features, passthrough, automatic)
            splits[name] = data, data.folds(cv, seed % 2**32)
        except (TypeError, ValueError) as error:
            if isinstance(X, Mapping):
                error.add_note(f"In the data set {name!r}.")
            raise

    tasks = [
        delayed(
            Trial(data, fold, classifiers, preprocessor, metric, scorer, (seed + at) % 2**31).run
        )(*pair)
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
        results[name] = _collect(data, folds, grid, classifiers, methods, metric, seed, automatic)
    return Study(results) if isinstance(X, Mapping) else results[""]


def _data_sets(X: Any, y: Any, groups: Any, weights: Any) -> dict[str, tuple[Any, Any, Any, Any]]:
    if not isinstance(X, Mapping):
        return {"": (X, y, groups, weights)}
    valid = all(isinstance(parts, tuple) and len(parts) in (2, 3, 4) for parts in X.values())
    if not (X and valid and y is None and groups is None and weights is None):
        raise TypeError(
            "A dict of data sets must map names to (X, y), (X, y, groups) or (X, y, groups, "
            "sample_weight), with none of those beside it. Give the others by keyword."
        )
    return {str(name): (*parts, None, None)[:4] for name, parts in X.items()}


def _methods(samplers: Any, categorical_features: Any) -> dict[str, Any]:
    if samplers is None:
        kinds = MCSGMM, PDFOS, SMOTE, RandomOverSampler, RandomUnderSampler, ResampledEnsemble
        samplers = [kind(categorical_features=categorical_features) for kind in kinds]
    named = by_name(samplers, "samplers", ("fit_resample",), also=ResampledEnsemble)
    if taken := sorted(named.keys() & BASELINES):
        raise ValueError(f"samplers uses the name {taken[0]!r}, which is always in the comparison.")
    if any(
        getattr(each, "estimator", None) is not None
        for each in named.values()
        if isinstance(each, ResampledEnsemble)
    ):
        raise ValueError(
            "An ensemble among the samplers takes each of the classifiers as its estimator."
        )
    return dict.fromkeys(BASELINES) | named


def _classifiers(classifiers: Any, automatic: bool, weighted: bool) -> dict[str, Any]:
    if classifiers is None:
        return {
            "logistic regression": LogisticRegression(max_iter=1_000),
            # Early stopping would validate on synthetic rows whose parents it trains on.
            "gradient boosting": HistGradientBoostingClassifier(early_stopping=False),
        }
    named = by_name(classifiers, "classifiers", ("predict_proba", "decision_function"))
    if not named:
        raise ValueError("classifiers is empty.")
    for name, classifier in named.items():
        if automatic and any(
            isinstance(step, ColumnTransformer) for _, step in steps_of(classifier)
        ):
            raise ValueError(
                f"The classifier {name!r} picks columns with a ColumnTransformer, but the "
                "automatic preprocessing changes them. Pass preprocessor=None."
            )
        if weighted and not takes_weights(classifier):
            raise TypeError(f"sample_weight was given, but the classifier {name!r} takes none.")
    return named


def _collect(
    data: Data,
    folds: list[Fold],
    grid: list[dict[str, Outcome]],
    classifiers: dict[str, Any],
    methods: dict[str, Any],
    metric: str,
    seed: int,
    automatic: bool,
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
    keys = dict.fromkeys([*METRICS, metric])
    tested = np.concatenate([test for _, test in folds])
    risks = np.concatenate([[outcome.risks for outcome in fold.values()] for fold in grid], axis=2)
    weights = None if data.rows.weights is None else data.rows.weights[tested]
    hidden = left_out(data.columns) if data.columns else {}
    return Comparison(
        classifiers=tuple(classifiers),
        methods=tuple(methods),
        scores=dict(zip(keys, scores.transpose(3, 2, 1, 0), strict=True)),
        metric=metric,
        counts=data.counts,
        test_ratio=float(np.mean([len(test) / len(train) for train, test in folds])),
        seed=seed,
        left_out={
            c: role for c, role in hidden.items() if automatic or role in ("id", "passthrough")
        },
        failures=failures,
        duplicates=0 if data.copies is None else len(data.copies) - len(np.unique(data.copies)),
        calls={
            (c, m): call_for(m, methods[m], classifiers[c], metric)
            for c in classifiers
            for m in methods
        },
        predictions=Predictions(
            data.classes[data.rarest],
            data.codes[tested] == data.rarest,
            risks.swapaxes(0, 1),
            weights,
        ),
    )
