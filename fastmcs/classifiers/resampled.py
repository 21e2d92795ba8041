"""A classifier that resamples its training rows, and gives probabilities true to the real ones."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastmcs._tables import take_rows
from fastmcs._utils.parameters import check_choice, check_weights
from fastmcs.classifiers.calibration import fit_calibrator, raw_scores
from fastmcs.classifiers.inputs import class_labels, encode_classes, weight_parameter
from fastmcs.classifiers.prior import correct_prior
from fastmcs_kernels.runtime.jit import Array

_OUT_OF_FOLD = ("sigmoid", "isotonic")


class _TooFewRows(Exception):
    """The rows cannot be split into folds that each train a model."""


def _resample(sampler: Any, X: Any, y: Array, weights: Array | None) -> tuple[Any, Array, Any]:
    """Fit `sampler`, and give the resampled rows, labels and weights."""
    X, y = sampler.fit_resample(X, y)
    if weights is None:
        return X, y, None
    if hasattr(sampler, "carry"):
        return X, y, sampler.carry(weights)
    if hasattr(sampler, "sample_indices_"):
        return X, y, weights[sampler.sample_indices_]
    raise TypeError(
        f"sample_weight cannot be carried through {type(sampler).__name__}, which does not say "
        "where its rows come from (it has neither carry nor sample_indices_). "
        "Use one of fastmcs's samplers."
    )


def _sampler_for_fold(sampler: Any, y: Array, y_fold: Array) -> Any:
    """A clone of `sampler` whose target counts, if it has any, shrink with the fold's."""
    scaled = {
        name: {c: round(n * np.sum(y_fold == c) / np.sum(y == c)) for c, n in targets.items()}
        for name, targets in sampler.get_params().items()
        if name.endswith("sampling_strategy") and isinstance(targets, Mapping)
    }
    return clone(sampler).set_params(**scaled)


def _estimator_has(model: "ResampledClassifier", method: str) -> bool:
    return hasattr(getattr(model, "estimator_", model.estimator), method)


def _gives_probabilities(model: "ResampledClassifier") -> bool:
    calibrated = getattr(model, "calibration_", model.calibration) in _OUT_OF_FOLD
    return calibrated or _estimator_has(model, "predict_proba")


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Resample in `fit` only, then train any classifier.

    No synthetic row reaches a test fold, so this is safe in `cross_validate` and `GridSearchCV`.
    `predict` keeps the rebalanced decision, while `predict_proba` is true to the real prevalence.
    The two therefore differ: a row can be flagged at a risk of 10%.

    Parameters
    ----------
    sampler : object with `fit_resample`
        One of fastmcs's or imbalanced-learn's. It gets `X` as it was passed.
    estimator : classifier
        Any scikit-learn classifier or `Pipeline`. It gets what the sampler returns.
    calibration : {"sigmoid", "isotonic", "prior"} or None, default="sigmoid"
        "sigmoid" and "isotonic" calibrate on out-of-fold scores of real rows, which costs one
        more fit per fold. For several classes "sigmoid" is a softmax.
        "prior" applies `correct_prior`, which is free and suits linear models;
        it is also used, with a warning, where the rows are too few for folds. None leaves the
        estimator's probabilities as they are.
    cv : int, splitter or iterable of splits, default=5
        The calibration folds. An int is that many stratified folds, unshuffled.

    Attributes
    ----------
    sampler_, estimator_
        The clones that were fitted on all rows.
    calibration_ : str or None
        The calibration that was used.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_, feature_names_in_
        Those of `estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fastmcs import SMOTE, ResampledClassifier
    >>> X, y = make_classification(2000, weights=[0.96], flip_y=0, random_state=0)
    >>> model = ResampledClassifier(SMOTE(random_state=0), LogisticRegression()).fit(X, y)
    >>> print(model.predict_proba(X)[:, 1].mean().round(2), y.mean())
    0.04 0.04
    """

    def __init__(
        self, sampler: Any, estimator: Any, *, calibration: str | None = "sigmoid", cv: Any = 5
    ) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.calibration = calibration
        self.cv = cv

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Resample, train and calibrate.

        Parameters
        ----------
        X : array or table of shape (n_samples, n_features)
            Anything that the sampler and the estimator both take.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A synthetic row takes its parent's. In a `Pipeline` they go to the last step.
        groups : array-like of shape (n_samples,), default=None
            For a `cv` that keeps groups together.

        Returns
        -------
        self
        """
        check_choice("calibration", self.calibration, (*_OUT_OF_FOLD, "prior", None))
        if not hasattr(self.sampler, "fit_resample"):
            raise TypeError(f"sampler must have a fit_resample method, got {self.sampler!r}.")
        if not (hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")):
            raise TypeError(f"estimator must be a classifier, got {self.estimator!r}.")
        y = class_labels(X, y)
        weights = None if sample_weight is None else check_weights(sample_weight, len(y))

        self.sampler_ = clone(self.sampler)
        X_new, y_new, weights_new = _resample(self.sampler_, X, y, weights)
        self.classes_, codes = encode_classes(y)
        self.estimator_ = self._train(X_new, y_new, weights_new)
        del X_new

        self.calibration_ = self.calibration
        if self.calibration in _OUT_OF_FOLD:
            try:
                tested, scores = self._score_folds(X, y, codes, weights, groups)
            except _TooFewRows as reason:
                self._fall_back(reason)
            else:
                tested_weights = None if weights is None else weights[tested]
                method = str(self.calibration)
                self._calibrator = fit_calibrator(scores, codes[tested], tested_weights, method)
        if self.calibration_ == "prior":
            self._totals = (
                np.bincount(codes, weights),
                np.bincount(np.searchsorted(self.classes_, y_new), weights_new),
            )
        return self

    def _train(self, X: Any, y: Array, weights: Array | None) -> Any:
        if weights is None:
            return clone(self.estimator).fit(X, y)
        last, name = weight_parameter(self.estimator)
        parameters = inspect.signature(last.fit).parameters.values()
        if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
            raise TypeError(f"sample_weight was given, but {type(last).__name__} takes none.")
        return clone(self.estimator).fit(X, y, **{name: weights})

    def _score_folds(
        self, X: Any, y: Array, codes: Array, weights: Array | None, groups: Any
    ) -> tuple[Array, Array]:
        """The rows that the folds test, and their scores from models that never saw them."""
        splitter, counts = check_cv(self.cv, codes, classifier=True), np.bincount(codes)
        n_folds = splitter.get_n_splits(X, codes, groups)
        if counts.min() < min(n_folds, 5) or (isinstance(self.cv, int) and counts.min() < n_folds):
            rarest = self.classes_.tolist()[counts.argmin()]
            raise _TooFewRows(f"class {rarest!r} has {counts.min()} rows for {n_folds} folds")
        tested, scores = [], []
        for train, test in splitter.split(X, codes, groups):
            if len(np.unique(codes[train])) < len(counts):
                raise _TooFewRows("a fold's training rows lack a class")
            sampler = _sampler_for_fold(self.sampler, y, y[train])
            fold_weights = None if weights is None else weights[train]
            try:
                resampled = _resample(sampler, take_rows(X, train), y[train], fold_weights)
            except ValueError as error:  # It took all the rows, so these are too few.
                raise _TooFewRows(f"the sampler refused a fold: {error}") from error
            scores.append(raw_scores(self._train(*resampled), take_rows(X, test)))
            tested.append(np.arange(len(y))[test])
        if len(np.unique(codes[np.concatenate(tested)])) < len(counts):
            raise _TooFewRows("no fold tests one of the classes")
        return np.concatenate(tested), np.concatenate(scores)

    def _fall_back(self, reason: Exception) -> None:
        self.calibration_ = "prior"
        outcome = (
            'Using calibration="prior".'
            if _estimator_has(self, "predict_proba")
            else "The estimator has no predict_proba of its own, so there will be none."
        )
        warnings.warn(f"Too few rows to calibrate out of fold ({reason}). {outcome}", stacklevel=3)

    def predict(self, X: Any) -> Array:
        """The classes that the estimator, trained on rebalanced rows, gives to `X`."""
        check_is_fitted(self, "calibration_")
        return np.asarray(self.estimator_.predict(X))

    @available_if(lambda self: _estimator_has(self, "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The estimator's scores, which agree with `predict`."""
        check_is_fitted(self, "calibration_")
        return np.asarray(self.estimator_.decision_function(X))

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class at the real prevalence.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self, "calibration_")
        if self.calibration_ in _OUT_OF_FOLD:
            return np.asarray(self._calibrator.predict_proba(raw_scores(self.estimator_, X)))
        rebalanced = np.asarray(self.estimator_.predict_proba(X))
        return correct_prior(rebalanced, *self._totals) if self.calibration_ else rebalanced

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns seen in `fit`."""
        return np.asarray(self.estimator_.feature_names_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        parts = [p for p in (self.sampler, self.estimator) if hasattr(p, "__sklearn_tags__")]
        inputs = [get_tags(part).input_tags for part in parts]
        tags.input_tags.allow_nan = all(part.allow_nan for part in inputs)
        tags.input_tags.sparse = all(part.sparse for part in inputs)
        return tags
