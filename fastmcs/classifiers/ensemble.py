"""An ensemble whose members each train on a resampling of their own."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmcs._backends.memory import find_columns
from fastmcs._tables import as_table, take_rows
from fastmcs._tables.roles import Declarations
from fastmcs._utils.messages import listed
from fastmcs._utils.parameters import RandomStateLike, check_flag, check_integer, resolve_seed
from fastmcs._utils.progress import progress
from fastmcs.classifiers.calibration import Softmax, log_scores
from fastmcs.classifiers.columns import AsMatrix, left_out, with_columns
from fastmcs.classifiers.folds import fold_numbers
from fastmcs.classifiers.inputs import encode_classes
from fastmcs.classifiers.members import (
    RATIOS,
    Member,
    member_probabilities,
    pick_rows,
    some_of_each,
)
from fastmcs.classifiers.training import TrainingRows, seeded
from fastmcs.classifiers.wrapper import Wrapper
from fastmcs.samplers.base import samplers_of
from fastmcs.samplers.over.mcsgmm.sampler import MCSGMM
from fastmcs.samplers.over.pdfos import PDFOS
from fastmcs_kernels.runtime.jit import Array

#: Few members would otherwise each leave out a large share of the rows.
_LEAST_FOLDS = 5
#: The numbers of iterations that the default estimator can be cut to.
_STAGES = (15, 22, 33, 50, 70, 100)
#: The most rows of each class that a member's stages are scored on, and that calibration takes.
_MOST_TESTED, _MOST_CALIBRATED = 1_500, 15_000
#: For `log_scores`. Members that vote with one voice, such as single trees, need a large one.
_SOFTENINGS = (1e-3, 0.03, 0.3)
#: A rarer level is not worth a split, and saving it could give a row away.
_LEAST_ROWS_OF_LEVEL, _MOST_LEVELS = 10, 254


def _unchanged(X: Any) -> Any:
    return X


@dataclass(repr=False, eq=False)
class ResampledEnsemble(Wrapper):
    """Average classifiers that each see other majority rows and other synthetic ones.

    Each member leaves out one fold of the real rows, and takes a random subset of the largest
    class and all other rows. Its sampler then grows the smaller classes. All classes weigh the
    same, and a class's real rows keep at least half of its weight.

    `predict` is that rebalanced decision. `predict_proba` is true to the real prevalence: it is
    calibrated on the rows that the members left out, with no extra fit.

    Parameters
    ----------
    estimator : classifier or None, default=None
        It gets rows in the container of `X`. If it takes no `sample_weight`, rows are repeated in
        proportion to their weights. By default scikit-learn's histogram boosting, on the numeric
        and categorical columns of any table, with as many of its 100 iterations as the rows that
        were left out call for.
    n_estimators : int, default=10
    samplers : list or None, default=None
        Samplers of fastmcs, which the members take in turn; an entry of `None` adds no rows. By
        default `[PDFOS(), None, MCSGMM()]`. Each member seeds its own.
    categorical_features, passthrough
        As for the samplers, all of which get them. The default estimator takes the former as
        categories, and does not see the latter.
    n_jobs : int or None, default=None
        Processes, as in scikit-learn.
    random_state : int, RandomState, Generator or None, default=None
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    classes_ : ndarray of shape (n_classes,)
    n_trees_ : int or None
        The iterations of each default member that count.
    left_out_ : dict
        The columns that the default estimator does not see, such as IDs, with their roles.
    coef_, feature_importances_ : ndarray
        The means of the members', if they have them.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from fastmcs import ResampledEnsemble
    >>> X, y = make_classification(1000, 5, weights=[0.95], flip_y=0, random_state=0)
    >>> model = ResampledEnsemble(n_estimators=3, random_state=0).fit(X, y)
    >>> model.predict_proba(X[:4]).shape
    (4, 2)
    """

    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 10
    samplers: Sequence[Any] | None = None
    categorical_features: Any = "auto"
    passthrough: Any = None
    n_jobs: int | None = None
    random_state: RandomStateLike = None
    verbose: bool = False

    def _parts(self) -> list[Any]:
        return [MCSGMM(), self.estimator]

    def _samplers(self, X: Any) -> list[Any]:
        columns = {
            "categorical_features": self.categorical_features,
            "passthrough": self.passthrough,
        }
        declared = Declarations.parse(as_table(X).schema, **columns, bounds=None)
        if self.samplers is None:
            return [PDFOS(**columns), None, MCSGMM(**columns)]
        if not (isinstance(self.samplers, list | tuple) and self.samplers):
            raise TypeError(
                f"samplers must be a list of samplers or of None, got {self.samplers!r}."
            )
        for sampler in self.samplers:
            if sampler is not None:
                samplers_of(sampler)
        return [sampler and with_columns(sampler, declared) for sampler in self.samplers]

    def _default_estimator(self, rows: TrainingRows) -> Any:
        """Histogram boosting, and in `_encode` what turns any table into its input."""
        columns = find_columns(rows.X, rows.y, self.categorical_features, self.passthrough)
        self.left_out_ = left_out(columns)
        if unusable := [
            c for c, role in self.left_out_.items() if role in ("copied", "large integer")
        ]:
            warnings.warn(
                f"The default estimator cannot use the type of {listed(unusable)}. Convert such a "
                "column to floats or categories, or declare it passthrough.",
                UserWarning,
                stacklevel=3,
            )
        encoder = AsMatrix(columns.schema, columns.roles, _LEAST_ROWS_OF_LEVEL, _MOST_LEVELS)
        self._encode, geometry = encoder.fit(rows.X).transform, encoder.geometry_
        if not (len(geometry.numeric) or geometry.levels):
            raise ValueError(f"There is no column that a classifier can use: {columns.role_names}.")
        categorical = len(geometry.numeric) + np.arange(len(geometry.levels))
        return HistGradientBoostingClassifier(
            max_iter=_STAGES[-1],
            early_stopping=False,
            categorical_features=categorical.tolist() or None,
        )

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **parameters: Any
    ) -> Self:
        """Train the members, and calibrate.

        Parameters
        ----------
        X : array, list of rows or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            They weigh the rows within a class, and give the prevalence. A weight of 0 drops a row.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are left out together.
        **parameters
            For each member's `fit`, as in `ResampledClassifier`.

        Returns
        -------
        self
        """
        n_members, seed = (
            check_integer("n_estimators", self.n_estimators),
            resolve_seed(self.random_state),
        )
        rows, parameters = self._rows(X, y, sample_weight, groups, parameters)
        samplers = self._samplers(X)
        validate_data(self, X, skip_check_array=True)
        if rows.weights is not None and not rows.weights.all():
            rows = rows.take(np.flatnonzero(rows.weights))
        classes, codes = encode_classes(rows.y)
        self._encode, self.left_out_ = _unchanged, {}
        estimator = self._default_estimator(rows) if self.estimator is None else self.estimator
        stages = _STAGES if self.estimator is None else ()
        folds = fold_numbers(codes, max(n_members, _LEAST_FOLDS), rows.groups, seed)
        rng = np.random.default_rng([seed, 1])
        #: For each member, the rows that it trains on, and those that its stages are scored on.
        used, tested = list[Array](), list[Array]()

        def tasks() -> Iterator[Any]:
            for number in range(n_members):
                outside = folds == number
                # A member needs two rows of a class to draw from.
                outside &= (np.bincount(codes[~outside], minlength=len(classes)) >= 2)[codes]
                tested.append(some_of_each(codes, outside, _MOST_TESTED, rng))
                used.append(pick_rows(codes, outside, RATIOS[number % len(RATIOS)], rng))
                own_seed, sampler = int(rng.integers(2**31)), samplers[number % len(samplers)]
                member = Member(
                    seeded(estimator, own_seed, every=True),
                    sampler and seeded(sampler, own_seed, every=True),
                    self._encode,
                    parameters,
                    stages,
                    own_seed,
                )
                X_tested = take_rows(rows.X, tested[-1]) if stages and len(tested[-1]) else None
                yield delayed(member.fit)(rows.take(used[-1]), X_tested)

        models, staged = [], [np.empty((len(stages), 0, len(classes)))]
        with progress(
            check_flag("verbose", self.verbose), "ensemble", n_members, "members"
        ) as advance:
            for model, probabilities in Parallel(self.n_jobs, return_as="generator")(tasks()):
                models.append(model)
                staged += [] if probabilities is None else [probabilities]
                advance(1)
        self.classes_, self.estimators_, self.n_trees_ = classes, models, None
        if stages:
            at = np.concatenate(tested)
            fits = [
                _calibrator(log_scores(own), at, codes, rows.weights) for own in np.hstack(staged)
            ]
            # An average overfits later than one member does, so it goes a stage further.
            best = int(np.argmin([fit.loss for fit in fits[::-1]]))
            self.n_trees_ = stages[::-1][max(best - 1, 0)]
        self._calibrate(rows, codes, used, rng)
        return self

    def _probabilities(self, model: Any, X: Any) -> Array:
        stages = () if self.n_trees_ in (None, _STAGES[-1]) else [self.n_trees_ or 0]
        return np.asarray(member_probabilities(model, X, stages)[0])

    def _calibrate(
        self, rows: TrainingRows, codes: Array, used: list[Array], rng: np.random.Generator
    ) -> None:
        """On each row's mean over the members that saw neither it nor its group.

        One member's probabilities are noisier than the mean, and would give too flat a curve.
        """
        sample = some_of_each(codes, np.ones(len(codes), bool), _MOST_CALIBRATED, rng)
        units = np.arange(len(codes)) if rows.groups is None else rows.groups
        sums = np.zeros((len(sample), len(self.classes_)))
        for model, own in zip(self.estimators_, used, strict=True):
            if len(unseen := np.flatnonzero(~np.isin(units[sample], units[own]))):
                sums[unseen] += self._probabilities(
                    model, self._encode(take_rows(rows.X, sample[unseen]))
                )
        known = sums.any(axis=1)
        means = sums[known] / sums[known].sum(axis=1, keepdims=True)
        fits = {
            softening: _calibrator(log_scores(means, softening), sample[known], codes, rows.weights)
            for softening in _SOFTENINGS
        }
        self._softening, self._calibrator = min(fits.items(), key=lambda pair: pair[1].loss)

    def _mean(self, X: Any) -> Array:
        """(rows, classes): the mean of the members' probabilities."""
        check_is_fitted(self, "_calibrator")
        as_table(X)  # Refuses what is not a table, before its columns are compared.
        validate_data(self, X, skip_check_array=True, reset=False)
        X = self._encode(X)
        total = sum(self._probabilities(model, X) for model in self.estimators_)
        return np.asarray(total) / len(self.estimators_)

    def predict(self, X: Any) -> Array:
        """The class to which the members, trained on rebalanced rows, give the most probability."""
        winners = self._mean(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def decision_function(self, X: Any) -> Array:
        """The logarithms of the members' mean probabilities, which agree with `predict`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the log odds of `classes_[1]`.
        """
        scores = log_scores(self._mean(X))
        return np.asarray(scores[:, 1] - scores[:, 0]) if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class at the real prevalence, of shape (n_samples, n_classes)."""
        scores = log_scores(self._mean(X), self._softening)
        return self._calibrator.predict_proba(scores)

    @property
    def coef_(self) -> Array:
        """The mean of the members' coefficients."""
        return np.asarray(np.mean([model.coef_ for model in self.estimators_], axis=0))

    @property
    def feature_importances_(self) -> Array:
        """The mean of the members' importances."""
        return np.asarray(np.mean([each.feature_importances_ for each in self.estimators_], axis=0))


def _calibrator(scores: Array, tested: Array, codes: Array, weights: Array | None) -> Softmax:
    """From the scores of the `tested` rows, or by Bayes' rule if a class has none."""
    totals = np.bincount(codes, weights)
    own = np.ones(len(tested)) if weights is None else weights[tested]
    seen = np.bincount(codes[tested], own, len(totals))
    if not seen.all():
        return Softmax(1.0, np.log(totals), 0.0)
    # The rows that were tested need not have the classes' shares.
    return Softmax.fit(scores, codes[tested], own * (totals / seen)[codes[tested]])
