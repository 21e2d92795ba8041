"""A classifier that resamples its training rows, and gives probabilities true to the real ones."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastmcs._tables import take_rows
from fastmcs._utils.parameters import RandomStateLike, check_choice, check_integer, resolve_seed
from fastmcs.classifiers.calibration import Isotonic, Softmax, raw_scores
from fastmcs.classifiers.fitting import train
from fastmcs.classifiers.folds import stratified_folds
from fastmcs.classifiers.inputs import encode_classes
from fastmcs.classifiers.prior import correct_prior
from fastmcs.classifiers.routing import last_step, requests_of, takes_weights
from fastmcs.classifiers.training import TrainingRows, resample_rows
from fastmcs.classifiers.wrapper import Wrapper, without_rows
from fastmcs_kernels.runtime.jit import Array

_OUT_OF_FOLD = ("sigmoid", "isotonic")


class _TooFewRows(Exception):
    """The rows cannot be split into folds that each train a model."""


def _scaled(sampler: Any, y: Array, y_part: Array) -> Any:
    """A clone of `sampler` whose target counts, if it has any, shrink with a part of the rows."""
    scaled = {
        name: {
            c: round(n * np.sum(y_part == c) / np.sum(y == c)) if c in y else n
            for c, n in targets.items()
        }
        for name, targets in sampler.get_params().items()
        if name.endswith("sampling_strategy") and isinstance(targets, Mapping)
    }
    return clone(sampler).set_params(**scaled)


def _estimator_has(model: "ResampledClassifier", method: str) -> bool:
    return hasattr(getattr(model, "estimator_", model.estimator), method)


def _gives_probabilities(model: "ResampledClassifier") -> bool:
    calibrated = getattr(model, "calibration_", model.calibration) in _OUT_OF_FOLD
    return calibrated or _estimator_has(model, "predict_proba")


@dataclass(repr=False, eq=False)
class ResampledClassifier(Wrapper):
    """Resample in `fit` only, then train any classifier.

    No synthetic row reaches a test fold, so this is safe in `cross_validate` and `GridSearchCV`.
    `predict` keeps the rebalanced decision, while `predict_proba` is true to the real prevalence.
    The two therefore differ: a row can be flagged at a risk of 10%.

    Parameters
    ----------
    sampler : object with `fit_resample`, or None
        One of fastmcs's or imbalanced-learn's. It gets `X` as it was passed. `None` does not
        resample, as a baseline in a grid.
    estimator : classifier
        Any scikit-learn classifier or `Pipeline`. It gets what the sampler returns. Histogram
        boosting stops early on real rows that are held out before resampling.
    calibration : {"sigmoid", "isotonic", "prior"} or None, default="sigmoid"
        "sigmoid" and "isotonic" calibrate on out-of-fold scores of real rows, which costs one
        more fit per fold. For several classes "sigmoid" is a softmax.
        "prior" applies `correct_prior`, which is free and suits linear models;
        it is also used, with a warning, where the rows are too few for folds. None leaves the
        estimator's probabilities as they are.
    cv : int, splitter or iterable of splits, default=5
        The calibration folds. An int is that many shuffled, stratified folds.
    random_state : int, RandomState, Generator or None, default=0
        Seeds those folds, and the rows held out for early stopping.

    Attributes
    ----------
    estimator_
        The clone that was fitted on all rows.
    sampler_
        Its sampler, without any row. `report_` gives the counts and the columns' roles.
    calibration_ : str or None
        The calibration that was used.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_, feature_names_in_, coef_, feature_importances_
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

    sampler: Any
    estimator: Any
    _: KW_ONLY
    calibration: str | None = "sigmoid"
    cv: Any = 5
    random_state: RandomStateLike = 0

    def _parts(self) -> list[Any]:
        return [self.sampler, self.estimator]

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **parameters: Any
    ) -> Self:
        """Resample, train and calibrate.

        Parameters
        ----------
        X : array or table of shape (n_samples, n_features)
            Anything that the sampler and the estimator both take.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A synthetic row takes its parent's. In a `Pipeline` they go to the last step.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay together in the calibration folds, and in early stopping.
        **parameters
            For the estimator's `fit`, such as `eval_set`. One with an entry for each row follows
            the rows, as the weights do.

        Returns
        -------
        self
        """
        check_choice("calibration", self.calibration, (*_OUT_OF_FOLD, "prior", None))
        if not (self.sampler is None or hasattr(self.sampler, "fit_resample")):
            raise TypeError(f"sampler must have a fit_resample method, got {self.sampler!r}.")
        rows, parameters = self._rows(X, y, sample_weight, groups, parameters)
        last, seed = last_step(self.estimator)[1], resolve_seed(self.random_state)
        declined = requests_of(last).get("sample_weight") is False
        if not (rows.weights is None or declined or takes_weights(last)):
            raise TypeError(f"sample_weight was given, but {type(last).__name__} takes none.")
        self.classes_, codes = encode_classes(rows.y)
        before = after = np.bincount(codes, rows.weights)
        self.sampler_ = None

        def fit_on(part: TrainingRows) -> Any:
            return train(
                self.estimator, part, None if self.sampler is None else resample, parameters, seed
            )

        def resample(part: TrainingRows) -> TrainingRows:
            nonlocal after
            sampler = _scaled(self.sampler, rows.y, part.y)
            part = resample_rows(sampler, part)
            self.sampler_ = without_rows(sampler)
            weights = None if declined else part.weights
            after = np.bincount(self.classes_.searchsorted(part.y), weights, len(before))
            return part

        # The folds come first, so that callbacks and `sampler_` end on the model that is kept.
        self.calibration_, reason = self.calibration, None
        if self.calibration in _OUT_OF_FOLD:
            try:
                self._calibrate(rows, codes, groups, seed, fit_on)
            except _TooFewRows as error:
                reason = str(error)
        self.estimator_ = fit_on(rows)
        self._totals = before, after
        if reason:
            self._fall_back(reason)
        return self

    def _calibrate(
        self, rows: TrainingRows, codes: Array, groups: Any, seed: int, fit_on: Callable[..., Any]
    ) -> None:
        """Fit the calibrator on real rows' scores from models that never saw them."""
        counts, counted = np.bincount(codes), isinstance(self.cv, Integral)
        splitter = check_cv(
            check_integer("cv", self.cv, least=2) if counted else self.cv, codes, classifier=True
        )
        n_folds = splitter.get_n_splits(rows.X, codes, groups)
        if counts.min() < (n_folds if counted else min(n_folds, 5)):
            rarest = self.classes_.tolist()[counts.argmin()]
            raise _TooFewRows(f"class {rarest!r} has {counts.min()} rows for {n_folds} folds")
        if counted or self.cv is None:
            folds = stratified_folds(codes, n_folds, rows.groups, seed)
        else:
            folds = splitter.split(rows.X, codes, groups)
        everyone, tested, scores = np.arange(len(codes)), [], []
        for training, test in ((everyone[a], everyone[b]) for a, b in folds if len(b)):
            if len(np.unique(codes[training])) < len(counts):
                raise _TooFewRows("a fold's training rows lack a class")
            try:
                model = fit_on(rows.take(training))
            except ValueError as error:  # If all the rows fail too, that error is raised.
                raise _TooFewRows(f"a fold was refused: {error}") from error
            scores.append(raw_scores(model, take_rows(rows.X, test)))
            tested.append(test)
        at = np.concatenate(tested)
        if len(np.unique(codes[at])) < len(counts):
            raise _TooFewRows("no fold tests one of the classes")
        fit = Softmax.fit if self.calibration == "sigmoid" else Isotonic
        weights = None if rows.weights is None else rows.weights[at]
        self._calibrator = fit(np.concatenate(scores), codes[at], weights)

    def _fall_back(self, reason: str) -> None:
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

    @property
    def coef_(self) -> Array:
        """The estimator's coefficients."""
        return np.asarray(self.estimator_.coef_)

    @property
    def feature_importances_(self) -> Array:
        """The estimator's importances."""
        return np.asarray(self.estimator_.feature_importances_)
