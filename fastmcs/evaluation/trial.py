"""One method on one fold. Test rows reach nothing here but `transform` and `predict`."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from fastmcs._tables.roles import Role
from fastmcs.classifiers.columns import with_columns
from fastmcs.classifiers.ensemble import ResampledEnsemble
from fastmcs.classifiers.fitting import train
from fastmcs.classifiers.folds import Fold, stratified_folds
from fastmcs.classifiers.training import TrainingRows, resample_rows, seeded
from fastmcs.evaluation import baselines
from fastmcs.evaluation.data import Data
from fastmcs.evaluation.encoding import make_encoder
from fastmcs.evaluation.scoring import METRICS, Answers, Scorer, apply_scorer, ask, measure
from fastmcs.samplers.base import BaseSampler
from fastmcs_kernels.runtime.jit import Array

_INNER_FOLDS = 3


class Outcome(NamedTuple):
    """The measures of each classifier, and the errors of those that have none."""

    #: (classifiers, measures): those of `METRICS`, then that of any scorer.
    scores: Array
    #: (classifiers, test rows): the scores of the rarest class.
    risks: Array
    errors: dict[str, str]


class _Prepared(NamedTuple):
    """A fold as a sampler takes it."""

    rows: TrainingRows
    X_test: Any
    #: From there to what a classifier takes.
    finish: Callable[[Any], Any]
    sampler: Any


@functools.cache
def _warm_up(kind: type[BaseSampler]) -> None:
    """Load or compile a sampler's kernels, so that the first fold is not charged for it."""
    kind().fit_resample(np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) < 40)


def _in_turn(*functions: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A plain function, which `clone` does not copy."""
    return lambda X: functools.reduce(lambda rows, function: function(rows), functions, X)


@dataclass(frozen=True)
class Trial:
    """What all methods share on one fold."""

    data: Data
    fold: Fold
    classifiers: dict[str, Any]
    preprocessor: Any
    metric: str
    scorer: Scorer | None
    seed: int

    def run(self, method: str, sampler: Any) -> Outcome:
        """Score `method`: a sampler, an ensemble, or with `None` a baseline."""
        # Our own preprocessing hands on arrays, whatever the caller's setting.
        with config_context(
            transform_output="default" if isinstance(self.preprocessor, str) else None
        ):
            return self._run(method, sampler)

    def _run(self, method: str, sampler: Any) -> Outcome:
        data, test, count = self.data, self.fold[1], len(self.classifiers)
        scores = np.full((count, len(METRICS) + (self.scorer is not None)), np.nan)
        outcome = Outcome(scores, np.full((count, len(test)), np.nan, np.float32), {})
        # One method's refusal must not cost the others' results. If even the plain classifier
        # fails, the fault is in the input.
        tolerated = () if method == baselines.NO_RESAMPLING else (ValueError, RuntimeError)
        try:
            prepared, resampling_seconds = self._resampled(self._prepare(sampler, self.fold))
        except tolerated as error:
            return outcome._replace(errors=dict.fromkeys(self.classifiers, str(error)))
        tested = data.rows.take(test)
        for row, (name, classifier) in enumerate(self.classifiers.items()):
            start = time.perf_counter()
            try:
                answers = self._answer(method, seeded(classifier, self.seed), prepared)
            except tolerated as error:
                outcome.errors[name] = str(error)
                continue
            seconds = time.perf_counter() - start + resampling_seconds
            found = [*measure(data.codes[test], answers, data.scored, tested.weights), seconds]
            if self.scorer:
                found.append(apply_scorer(self.scorer, tested, data.classes, answers))
            outcome.scores[row], outcome.risks[row] = found, answers.scores[:, data.rarest]
        return outcome

    def _prepare(self, sampler: Any, fold: Fold) -> _Prepared:
        data, ours = self.data, isinstance(sampler, BaseSampler | ResampledEnsemble)
        rows, X_test = data.rows.take(fold[0]), data.rows.take(fold[1]).X
        sampler = None if sampler is None else seeded(sampler, self.seed)
        declared = data.declared if ours else None
        on_tables = with_columns(sampler, declared) if declared else sampler
        # Ours and SMOTENC take a table as it is. Others need numbers with none missing.
        takes_tables = ours or hasattr(sampler, "categorical_features")
        if isinstance(self.preprocessor, str) and data.columns:
            encoder = make_encoder(data.columns).fit(rows.X)
            if takes_tables:
                return _Prepared(rows, X_test, _in_turn(encoder.transform), on_tables)
            X, X_test = map(encoder[:-1].transform, (rows.X, X_test))
            return _Prepared(rows._replace(X=X), X_test, encoder[-1].transform, sampler)
        if self.preprocessor is None:
            if takes_tables:
                return _Prepared(rows, X_test, _in_turn(data.hidden), on_tables)
            return _Prepared(
                rows._replace(X=data.hidden(rows.X)), data.hidden(X_test), _in_turn(), sampler
            )
        preprocessor = seeded(self.preprocessor, self.seed)
        X = preprocessor.fit_transform(data.hidden(rows.X), rows.y)
        transform = _in_turn(data.hidden, preprocessor.transform)
        # After the preprocessor nobody knows which columns are the declared categories.
        if declared and (declared.roles[declared.declared] == Role.CATEGORY).any():
            return _Prepared(rows, X_test, transform, on_tables)
        return _Prepared(rows._replace(X=X), transform(X_test), _in_turn(), sampler)

    def _resampled(self, prepared: _Prepared) -> tuple[_Prepared, float]:
        """The fold as a classifier takes it, and the time that its sampler took."""
        rows, X_test, finish, sampler = prepared
        if isinstance(sampler, ResampledEnsemble):
            return prepared, 0.0
        for each in sampler._samplers() if isinstance(sampler, BaseSampler) else ():
            _warm_up(type(each))
        start = time.perf_counter()
        rows = resample_rows(sampler, rows)
        seconds = time.perf_counter() - start
        return _Prepared(rows._replace(X=finish(rows.X)), finish(X_test), _in_turn(), None), seconds

    def _plain(self, classifier: Any, prepared: _Prepared) -> Answers:
        model = train(classifier, prepared.rows, None, {}, self.seed)
        return ask(model, prepared.X_test, self.data.classes)

    def _answer(self, method: str, classifier: Any, prepared: _Prepared) -> Answers:
        rows, classes = prepared.rows, self.data.classes
        if prepared.sampler is not None:
            finish = FunctionTransformer(prepared.finish)
            member = Pipeline([("finish", finish), ("classifier", classifier)])
            model = clone(prepared.sampler).set_params(estimator=member).fit(*rows[:4])
            return ask(model, prepared.X_test, classes)
        if method == baselines.CLASS_WEIGHTS:
            if (model := baselines.fit_weighted(classifier, rows)) is not None:
                return ask(model, prepared.X_test, classes)
            sizes = np.bincount(self.data.codes[self.fold[0]], rows.weights)
            return baselines.weigh_votes(self._plain(classifier, prepared), sizes)
        answers = self._plain(classifier, prepared)
        if method == baselines.TUNED_THRESHOLD:
            return answers._replace(decisions=self._tuned(classifier)(answers.scores))
        return answers

    def _tuned(self, classifier: Any) -> Callable[[Array], Array]:
        """The best rule for the answers of inner folds, on the training rows that they left out."""
        data, positions, scorer = self.data, self.fold[0], self.scorer
        codes = data.codes[positions]
        count = min(_INNER_FOLDS, np.bincount(codes).min())
        groups = None if data.rows.groups is None else data.rows.groups[positions]
        if groups is not None:
            count = min(count, *(len(np.unique(groups[codes == c])) for c in np.unique(codes)))
        if count < 2:
            unit = "rows" if data.groups is None else "groups"
            raise ValueError(f"Tuning needs 2 training {unit} of each class, and one class has 1.")
        inner = [
            (positions[a], positions[b])
            for a, b in stratified_folds(codes, count, groups, self.seed)
        ]
        parts = [
            self._plain(classifier, self._resampled(self._prepare(None, fold))[0]) for fold in inner
        ]
        decisions, scores, are_probabilities = zip(*parts, strict=True)
        answers = Answers(np.concatenate(decisions), np.vstack(scores), are_probabilities[0])
        tested = np.concatenate([test for _, test in inner])
        rows = data.rows.take(tested)

        def value(decisions: Array) -> float:
            assert scorer is not None
            return apply_scorer(scorer, rows, data.classes, answers._replace(decisions=decisions))

        return baselines.tune_decisions(
            data.codes[tested],
            answers,
            data.scored,
            self.metric,
            rows.weights,
            value if scorer else None,
        )
