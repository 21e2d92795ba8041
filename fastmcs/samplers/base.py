"""What every sampler shares: its checks, and the calls that fit it on rows in memory."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, fields
from functools import partial, reduce
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import InputTags, Tags
from sklearn.utils.validation import check_is_fitted

from fastmcs._backends.memory import Memory, first_label
from fastmcs._engine.passes import Passes
from fastmcs._engine.report import Report
from fastmcs._engine.resampling import Resampling
from fastmcs._engine.source import Method, resample
from fastmcs._tables import take_rows
from fastmcs._tables.roles import Declarations
from fastmcs._tables.schema import Schema
from fastmcs._utils.messages import option
from fastmcs._utils.parameters import check_flag, resolve_seed
from fastmcs._utils.pickling import Versioned
from fastmcs._utils.threads import use_threads
from fastmcs_kernels.runtime.jit import Array


@dataclass
class _InputTags(InputTags):
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = False


@dataclass
class _Tags(Tags):
    """scikit-learn's tags, with those that imbalanced-learn looks for."""

    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


class Samplers(list["Sampler"]):
    """The samplers that run in turn: one, or those of a chain."""

    @property
    def n_jobs(self) -> int | None:
        return next((each.n_jobs for each in self if each.n_jobs is not None), None)

    @property
    def verbose(self) -> bool:
        return any(each.verbose for each in self)

    def check_only_synthetic(self, only_synthetic: Any) -> None:
        """Refuse to leave out the real rows if there can be no others."""
        adds = any(each._sampling_type == "over-sampling" for each in self)
        if check_flag("only_synthetic", only_synthetic) and not adds:
            raise ValueError(f"{option('only_synthetic')} leaves nothing: no method adds rows.")

    def threads(self, source: Memory) -> AbstractContextManager[None]:
        # A job this small gains nothing from threads, and waits for them when cores are busy.
        counts = source.counts[None].values()
        small = max(counts, default=0) * len(counts) * len(source.schema.names) < 2**17
        return use_threads(1 if small and self.n_jobs is None else self.n_jobs)


def samplers_of(sampler: Any) -> Samplers:
    """What `sampler` runs in turn, if it is one that can work a chunk at a time."""
    if not isinstance(sampler, BaseSampler):
        raise TypeError(f"sampler must be one of fastmcs's, such as SMOTE(), got {sampler!r}.")
    return sampler._samplers()


class BaseSampler(Versioned, OneToOneFeatureMixin, BaseEstimator, ABC):
    """The calls of a sampler, or of a chain of them."""

    @abstractmethod
    def _samplers(self) -> Samplers: ...

    @abstractmethod
    def _only_picks(self) -> bool:
        """Whether every row of the output is a real one."""

    def _names(self, samplers: Samplers) -> list[str]:
        return [type(each).__name__ for each in (self, *(s for s in samplers if s is not self))]

    def _adopt(self, samplers: Samplers, schema: Schema, steps: Sequence[Resampling]) -> None:
        """Become fitted, with what each of `samplers` returned."""
        self._steps, self._step_names = steps, self._names(samplers)
        self._n_jobs = samplers.n_jobs
        self._brief: Report | None = None
        self.n_features_in_ = len(schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named and all(isinstance(name, str) for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _fitted(self) -> Sequence[Resampling]:
        check_is_fitted(self, "n_features_in_")
        if self._brief:
            raise NotFittedError(
                f"This {type(self).__name__} was fitted inside a classifier, which holds no "
                "training rows. Fit a clone of it on them."
            )
        return self._steps

    def _forget_rows(self) -> None:
        """Hold on to nothing but a report that shows no cell."""
        self._brief, self._steps = Report(self._step_names, self._steps, brief=True), ()

    def fit(self, X: Any, y: Any) -> Self:
        """Find the rows to keep, and learn what is needed to draw new ones.

        Parameters
        ----------
        X : array, list of rows or data frame of shape (n_rows, n_columns)
        y : array, list or series of shape (n_rows,)
            Labels of any type. They pair with `X` by position.
        """
        samplers = self._samplers()
        source = Memory(X, y, samplers.verbose)
        with samplers.threads(source):
            steps = resample(source, [each._method(source.schema) for each in samplers])[None]
        self._adopt(samplers, source.schema, steps)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and return the real rows that are kept, then the synthetic ones, class by class.

        Returns
        -------
        X_resampled, y_resampled
            In the containers and dtypes of `X` and `y`. The real rows are unchanged, and in their
            order. A pandas result with new rows has the index 0, 1, 2 ...
        """
        samplers, steps = self._samplers(), list[Resampling]()
        source = Memory(X, y, samplers.verbose, emits=True)
        schema = source.schema
        with samplers.threads(source):
            for method in [each._method(schema) for each in samplers]:
                # In memory it is quicker to read the last output than to make it for each pass.
                source = Memory(X, y, samplers.verbose, True, schema) if steps else source
                steps += resample(source, [method])[None]
                X, y = source.emit(steps)
        self._adopt(samplers, schema, steps)
        return X, y

    @property
    def sample_indices_(self) -> Array:
        """The position in the input of each row of the output, if all of them are real."""
        if not self._only_picks():
            raise AttributeError(f"{type(self).__name__} makes new rows: use carry.")
        return np.asarray(self.carry(np.arange(sum(self._fitted()[0].counts.values()))))

    def carry(self, values: Any) -> Any:
        """Per-row `values`, such as weights, for the resampled rows. A new row takes its parent's.

        `carry(X.index)` gives the labels of a pandas frame's rows and of their parents.

        Carrying groups does not make a later split safe, since a partner may be of another
        group. Split first.
        """
        steps = self._fitted()
        n_rows = sum(steps[0].counts.values())
        if not hasattr(values, "__len__") or len(values) != n_rows:
            found = f"{len(values):,}" if hasattr(values, "__len__") else repr(values)
            raise ValueError(
                f"values must have one entry for each of {n_rows:,} rows, got {found}."
            )
        with use_threads(self._n_jobs):
            rows = reduce(np.take, (step.parent_rows() for step in steps))
        return take_rows(values, rows, first_label(steps))

    @property
    def report_(self) -> Report:
        """Counts, roles, findings and how close the new rows are; printable, with `to_dict`."""
        check_is_fitted(self, "n_features_in_")
        with use_threads(self._n_jobs):
            return self._brief or Report(self._step_names, self._steps)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags = _Tags(**{part.name: getattr(tags, part.name) for part in fields(tags)})
        tags.estimator_type, tags.target_tags.required = "sampler", True
        tags.input_tags = _InputTags(**asdict(tags.input_tags) | {"allow_nan": True})
        tags.sampler_tags.sample_indices = self._only_picks()
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class Sampler(BaseSampler):
    """One method. A subclass adds its parameters, `_check` and `_resample`."""

    sampling_strategy: Any = "auto"
    n_jobs: int | None = None
    categorical_features: Any = "auto"
    passthrough: Any = None
    verbose: bool = False

    _sampling_type = "under-sampling"
    #: What takes the place of `{shared}` in a subclass's docstring.
    _shared: ClassVar[str] = """\
n_jobs : int or None, default=None
    Threads. `None` takes what Numba allows. The result does not depend on it.
categorical_features : "auto", list or None, default="auto"
    Names or positions of categorical columns, besides those found. `None` turns off every rule
    that looks at a numeric column's values.
passthrough : list or None, default=None
    Columns that are left out of distances and copied from the parent.
verbose : bool, default=False
    Whether to show progress bars."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for line in (cls.__doc__ or "").splitlines():
            if line.strip() == "{shared}" and cls.__doc__:
                shared = textwrap.indent(cls._shared, line.removesuffix("{shared}"))
                cls.__doc__ = cls.__doc__.replace(line, shared)

    def _check(self, schema: Schema) -> Declarations:
        """Check the parameters against an input's columns, before any row is read."""
        if not isinstance(self.verbose, int | np.bool_):
            raise TypeError(f"verbose must be True or False, got {self.verbose!r}.")
        bounds = getattr(self, "bounds", None)
        return Declarations.parse(schema, self.categorical_features, self.passthrough, bounds)

    @abstractmethod
    def _resample(
        self, declared: Declarations, seed: Any, counts: dict[Any, int]
    ) -> Passes[Resampling]:
        """The method itself, for rows with these `counts` of each class."""

    def _method(self, schema: Schema) -> Method:
        seed = resolve_seed(self.random_state) if hasattr(self, "random_state") else None
        return partial(self._resample, self._check(schema), seed)

    def _samplers(self) -> Samplers:
        return Samplers([self])

    def _only_picks(self) -> bool:
        return self._sampling_type != "over-sampling"

    def _adopt(self, samplers: Samplers, schema: Schema, steps: Sequence[Resampling]) -> None:
        super()._adopt(samplers, schema, steps)
        self.sampling_strategy_ = dict(steps[0].targets)
