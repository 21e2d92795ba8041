"""One method on one fold. Test rows reach nothing here but `transform` and `predict`."""

import functools
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from fastmcs._tables import take_rows
from fastmcs.evaluation import baselines
from fastmcs.evaluation.data import Data, Fold, stratified_folds
from fastmcs.evaluation.encoding import make_encoder
from fastmcs.evaluation.scoring import METRICS, Answers, ask, measure
from fastmcs.samplers.base import BaseSampler
from fastmcs_kernels.runtime.jit import Array

_INNER_FOLDS = 3


class Outcome(NamedTuple):
    """The measures of each classifier, and the errors of those that have none."""

    #: (classifiers, metrics)
    scores: Array
    errors: dict[str, str]


class _Prepared(NamedTuple):
    X: Any
    y: Array
    X_test: Any
    resampling_seconds: float


def _seeded(estimator: Any, seed: int) -> Any:
    """A clone, with `seed` wherever the caller left `random_state` open."""
    estimator = clone(estimator)
    open_seeds = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(open_seeds, seed))


@functools.cache
def _warm_up(kind: type[BaseSampler]) -> None:
    """Load or compile a sampler's kernels, so that the first fold is not charged for it."""
    kind().fit_resample(np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) < 40)


def _resample(sampler: Any, X: Any, y: Array) -> tuple[Any, Array, float]:
    if sampler is None:
        return X, y, 0.0
    for each in sampler._samplers() if isinstance(sampler, BaseSampler) else ():
        _warm_up(type(each))
    start = time.perf_counter()
    X, y = sampler.fit_resample(X, y)
    return X, y, time.perf_counter() - start


@dataclass(frozen=True)
class Trial:
    """What all methods share on one fold."""

    data: Data
    fold: Fold
    classifiers: dict[str, Any]
    preprocessor: Any
    metric: str
    seed: int

    def run(self, method: str, sampler: Any) -> Outcome:
        """Score `method`, which is a baseline if `sampler` is `None`."""
        outcome = Outcome(np.full((len(self.classifiers), len(METRICS)), np.nan), {})
        # One method's refusal must not cost the others' results. If even the plain classifier
        # fails, the fault is in the input.
        tolerated = () if method == baselines.NO_RESAMPLING else (ValueError, RuntimeError)
        try:
            prepared = self._prepare(sampler, self.fold)
        except tolerated as error:
            return outcome._replace(errors=dict.fromkeys(self.classifiers, str(error)))
        for row, (name, classifier) in enumerate(self.classifiers.items()):
            start = time.perf_counter()
            try:
                answers = self._answer(method, _seeded(classifier, self.seed), prepared)
            except tolerated as error:
                outcome.errors[name] = str(error)
                continue
            seconds = time.perf_counter() - start + prepared.resampling_seconds
            truth = self.data.codes[self.fold[1]]
            outcome.scores[row] = [*measure(truth, answers, self.data.scored), seconds]
        return outcome

    def _prepare(self, sampler: Any, fold: Fold) -> _Prepared:
        X, X_test = (take_rows(self.data.X, rows) for rows in fold)
        y = self.data.classes[self.data.codes[fold[0]]]
        if sampler is not None:
            sampler = _seeded(sampler, self.seed)
        if self.data.columns is None:
            if self.preprocessor is not None:
                preprocessor = _seeded(self.preprocessor, self.seed)
                X, X_test = preprocessor.fit_transform(X, y), preprocessor.transform(X_test)
            X, y, seconds = _resample(sampler, X, y)
            return _Prepared(X, y, X_test, seconds)

        with config_context(transform_output="default"):
            encoder = make_encoder(self.data.columns).fit(X)
            # Ours and SMOTENC take a table as it is. Others need numbers with none missing.
            takes_tables = isinstance(sampler, BaseSampler) or hasattr(
                sampler, "categorical_features"
            )
            X, y, seconds = _resample(sampler, X if takes_tables else encoder[:-1].transform(X), y)
            X = (encoder if takes_tables else encoder[-1]).transform(X)
            return _Prepared(X, y, encoder.transform(X_test), seconds)

    def _plain(self, classifier: Any, prepared: _Prepared) -> Answers:
        model = clone(classifier).fit(prepared.X, prepared.y)
        return ask(model, prepared.X_test, self.data.classes)

    def _answer(self, method: str, classifier: Any, prepared: _Prepared) -> Answers:
        codes = self.data.codes[self.fold[0]]
        if method == baselines.CLASS_WEIGHTS:
            model = baselines.fit_weighted(classifier, prepared.X, prepared.y)
            if model is None:
                return baselines.weigh_votes(self._plain(classifier, prepared), np.bincount(codes))
            return ask(model, prepared.X_test, self.data.classes)
        answers = self._plain(classifier, prepared)
        if method == baselines.TUNED_THRESHOLD:
            truth, held_out = self._held_out(classifier)
            decide = baselines.tune_decisions(truth, held_out, self.data.scored, self.metric)
            return answers._replace(decisions=decide(answers.scores))
        return answers

    def _held_out(self, classifier: Any) -> tuple[Array, Answers]:
        """The training rows' classes, and the answers of inner folds that did not see them."""
        rows = self.fold[0]
        codes = self.data.codes[rows]
        count = min(_INNER_FOLDS, np.bincount(codes).min())
        groups = None if self.data.groups is None else self.data.groups[rows]
        if groups is not None:
            count = min(count, *(len(np.unique(groups[codes == c])) for c in np.unique(codes)))
        if count < 2:
            unit = "rows" if groups is None else "groups"
            raise ValueError(f"Tuning needs 2 training {unit} of each class, and one class has 1.")
        inner = stratified_folds(codes, count, groups, self.seed)
        decisions, scores, are_probabilities = zip(
            *(
                self._plain(classifier, self._prepare(None, (rows[train], rows[test])))
                for train, test in inner
            ),
            strict=True,
        )
        truth = np.concatenate([codes[test] for _, test in inner])
        return truth, Answers(np.concatenate(decisions), np.vstack(scores), are_probabilities[0])
