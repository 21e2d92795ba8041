"""What every sampler shares: its parameters, its checks and its public methods."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import InputTags, Tags

from fastmcs._memory import allocating
from fastmcs._parameters import (
    RandomStateLike,
    check_flag,
    check_integer,
    resolve_seed,
    use_threads,
)
from fastmcs.flow.design import Design
from fastmcs.flow.fitted import Counts, Fitted, allocate
from fastmcs.flow.growing import GrowingClass, Needs
from fastmcs.flow.job import Job
from fastmcs.flow.passes import fold_in_memory, run
from fastmcs.flow.plan import Provenance
from fastmcs.flow.report import Report
from fastmcs.flow.roles import Declarations
from fastmcs.flow.strategy import rows_to_add, sorted_counts
from fastmcs.tables import as_labels, as_table, extend
from fastmcs.tables.base import Schema, Table
from fastmcs.tables.labels import Labels

_SHARED_PARAMETERS = """\
sampling_strategy : str, float, dict or callable, default="auto"
    Which classes grow, as in imbalanced-learn: "auto" or "not majority", "minority",
    "not minority" or "all" grow them to the largest class. A float is the least ratio of each
    class to the largest. A dict, or a function of `y` that returns one, gives classes' totals.
random_state : int, RandomState, Generator or None, default=None
    The seed. `None` takes a fresh one, which the report shows.
n_jobs : int or None, default=None
    Threads. `None` takes what Numba allows. The result does not depend on it.
scale : bool
    Whether distances are taken on columns divided by their range.
bounds : "observed", dict or None, default="observed"
    A new cell that would leave its column's observed range takes its parent's value.
    `{column: (low, high)}` sets other ranges for some columns, which hold for copied cells too.
    `None` has none.
categorical_features : "auto", list or None, default="auto"
    Names or positions of categorical columns, besides those found. `None` turns off every rule
    that looks at a numeric column's values.
passthrough : list or None, default=None
    Columns that are left out of distances and copied from the parent.
constraint : callable or None, default=None
    A function from a batch of new rows, in the container of `X`, to a mask of the valid ones. An
    invalid row is drawn up to eight times, and then copies its parent.
verbose : bool, default=False
    Whether to show progress bars."""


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


@dataclass(repr=False, eq=False, kw_only=True)
class Sampler(OneToOneFeatureMixin, BaseEstimator, ABC):
    """The base of the samplers. A subclass adds its parameters, `_needs` and `_design`."""

    sampling_strategy: Any = "auto"
    random_state: RandomStateLike = None
    n_jobs: int | None = None
    scale: bool = False
    bounds: Any = "observed"
    categorical_features: Any = "auto"
    passthrough: Any = None
    constraint: Callable[[Any], Any] | None = None
    verbose: bool = False

    _sampling_type = "over-sampling"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for line in (cls.__doc__ or "").splitlines():
            if line.strip() == "{shared}" and cls.__doc__:
                shared = textwrap.indent(_SHARED_PARAMETERS, line.removesuffix("{shared}"))
                cls.__doc__ = cls.__doc__.replace(line, shared)

    @abstractmethod
    def _needs(self, schema: Schema) -> Needs:
        """Check the method's own parameters, and say what it must know of each class."""

    @abstractmethod
    def _design(self, growing: GrowingClass) -> Design:
        """The method itself, for a class of at least two rows. It may have no drawn column."""

    def _begin(self, schema: Schema, counts: Mapping[Any, int]) -> Job:
        """Check the parameters against an input with these columns and class counts."""
        if not isinstance(self.verbose, int | np.bool_):
            raise TypeError(f"verbose must be True or False, got {self.verbose!r}.")
        if not (self.constraint is None or callable(self.constraint)):
            raise TypeError(
                "constraint must be a function from a batch of rows to a mask of the valid ones, "
                f"got {self.constraint!r}."
            )
        needs, counts = self._needs(schema), sorted_counts(counts)
        return Job(
            self._design,
            needs,
            Declarations.parse(schema, self.categorical_features, self.passthrough, self.bounds),
            check_flag("scale", self.scale),
            self.constraint,
            resolve_seed(self.random_state),
            counts,
            rows_to_add(self.sampling_strategy, counts),
        )

    def _adopt(self, fitted: Fitted) -> None:
        """Become fitted, with the result of a job's passes."""
        schema = fitted.columns.schema
        self._fitted = fitted
        self.sampling_strategy_ = dict(fitted.added)
        self.n_features_in_ = len(schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named and all(isinstance(name, str) for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _read(self, X: Any, y: Any) -> tuple[Table, Labels, Job]:
        table, labels = as_table(X), as_labels(y)
        if len(table) != len(labels):
            raise ValueError(
                f"X and y differ in length: X has {len(table):,} rows, and y has {len(labels):,}."
            )
        return table, labels, self._begin(table.schema, labels.counts())

    def _threads(self, n_cells: int) -> AbstractContextManager[None]:
        # A job this small gains nothing from threads, and waits for them when cores are busy.
        return use_threads(1 if self.n_jobs is None and n_cells < 2**17 else self.n_jobs)

    def _state(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._fitted

    def fit(self, X: Any, y: Any) -> Self:
        """Learn what `sample` needs to draw new rows.

        Parameters
        ----------
        X : array, list of rows or data frame of shape (n_rows, n_columns)
        y : array, list or series of shape (n_rows,)
            Labels of any type. They pair with `X` by position.
        """
        table, labels, job = self._read(X, y)
        with self._threads(len(table) * len(table.schema.names)):
            self._adopt(run(job.passes(), partial(fold_in_memory, table, labels, self.verbose)))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and return the real rows followed by the synthetic ones, class by class.

        Returns
        -------
        X_resampled, y_resampled
            In the containers and dtypes of `X` and `y`. The real rows are unchanged. A pandas
            result with new rows has the index 0, 1, 2 ...
        """
        table, labels, job = self._read(X, y)
        n_new = sum(job.added.values())
        with self._threads((len(table) + n_new) * len(table.schema.names)):
            output = allocate(table, n_new, with_real=True)
            fold = partial(fold_in_memory, table, labels, self.verbose)
            self._adopt(fitted := run(job.passes(output.mirror), fold))
            origin = fitted.origin()
            return fitted.fill(output, origin, self.verbose), fitted.labels.result(labels, origin)

    def sample(self, n: Counts = None) -> tuple[Any, Any]:
        """Synthetic rows only, as `(X_new, y_new)`.

        Parameters
        ----------
        n : int, dict or None, default=None
            Rows for each growing class, or by class. By default, exactly the rows that
            `fit_resample` appends. A class's first rows are the same whatever `n` is.
        """
        with use_threads(self.n_jobs):
            return self._state().sample(self._state().origin(n), self.verbose)

    def iter_samples(self, batch_size: int, n: Counts = None) -> Iterator[tuple[Any, Any]]:
        """The rows of `sample(n)`, in batches of at most `batch_size`."""
        fitted, size = self._state(), check_integer("batch_size", batch_size)

        def batch(start: int) -> tuple[Any, Any]:
            with use_threads(self.n_jobs):
                return fitted.sample(fitted.origin(n, start, start + size))

        return map(batch, range(0, sum(fitted.wanted(n).values()), size))

    def provenance(self, n: Counts = None) -> Provenance:
        """For the rows of `sample(n)`, the arrays `parent`, `partner` and `step`.

        Parents and partners are positions in the input, with -1 for no partner.
        """
        fitted = self._state()
        with use_threads(self.n_jobs), allocating(sum(fitted.wanted(n).values()), 80):
            return fitted.origin(n).provenance()

    def carry(self, values: Any) -> Any:
        """Extend per-row `values`, such as weights, to the resampled rows: each takes its parent's.

        `carry(X.index)` gives the labels of a pandas frame's rows and of their parents.

        Carrying groups does not make a later split safe, since a partner may be of another
        group. Split first.
        """
        n_rows = self._state().n_rows
        if not hasattr(values, "__len__") or len(values) != n_rows:
            found = f"{len(values):,}" if hasattr(values, "__len__") else repr(values)
            raise ValueError(
                f"values must have one entry for each of {n_rows:,} rows, got {found}."
            )
        return extend(values, self.provenance().parent)

    @property
    def report_(self) -> Report:
        """Counts, roles, findings and how close the new rows are; printable, with `to_dict`."""
        with use_threads(self.n_jobs):
            return Report(type(self).__name__, self._state())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags = _Tags(**{part.name: getattr(tags, part.name) for part in fields(tags)})
        tags.estimator_type, tags.target_tags.required = "sampler", True
        tags.input_tags = _InputTags(**asdict(tags.input_tags) | {"allow_nan": True})
        return tags
