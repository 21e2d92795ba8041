"""Samplers that run one after another."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from fastmcs._engine.resampling import Resampling
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import RandomStateLike, resolve_seed
from fastmcs.samplers.base import BaseSampler, Samplers, samplers_of


class Chain(BaseSampler):
    """Run samplers in turn, each on the output of the one before.

    From a file or on Dask no output but the last is ever held or written. All steps run on the
    first `n_jobs` that one of them sets. Their parameters are named as in `make_pipeline`, such as
    `smote__k_neighbors`.

    Parameters
    ----------
    *samplers : samplers of fastmcs
        Clones of them are fitted.
    random_state : int, RandomState, Generator or None, default=None
        The seed of each sampler whose own is `None`. By default they share a fresh one.

    Attributes
    ----------
    samplers_ : list
        The fitted clones. Each one's positions are in the output of the one before.
    sample_indices_ : ndarray of int64
        If no step makes new rows, the position in the input of each row of the output.

    Examples
    --------
    >>> from fastmcs import SMOTE, Chain, RandomUnderSampler
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> chain = Chain(RandomUnderSampler(sampling_strategy={0: 3}), SMOTE(), random_state=0)
    >>> chain.fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 1]
    """

    #: imbalanced-learn's ensembles then leave `sampling_strategy` alone.
    _sampling_type = "bypass"

    def __init__(self, *samplers: BaseSampler, random_state: RandomStateLike = None) -> None:
        self.samplers, self.random_state = samplers, random_state

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return ["random_state", "samplers"]

    def __sklearn_clone__(self) -> Self:
        return type(self)(
            *map(clone, self.samplers), random_state=clone(self.random_state, safe=False)
        )

    def _named(self) -> dict[str, Any]:
        return dict(make_pipeline(*self.samplers).steps)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`samplers` and `random_state`; with `deep`, also each step and its parameters."""
        found: dict[str, Any] = super().get_params(deep=False)
        for name, step in self._named().items() if deep else ():
            own = step.get_params() if hasattr(step, "get_params") else {}
            found |= {name: step} | {f"{name}__{key}": value for key, value in own.items()}
        return found

    def set_params(self, **parameters: Any) -> Self:
        """Set any of `get_params`."""
        self.samplers = tuple(parameters.pop("samplers", self.samplers))
        self.samplers = tuple(parameters.pop(name, step) for name, step in self._named().items())
        super().set_params(**parameters)
        return self

    def __repr__(self) -> str:
        seed = [f"random_state={self.random_state!r}"] * (self.random_state is not None)
        return f"{type(self).__name__}({', '.join([*map(repr, self.samplers), *seed])})"

    def _samplers(self) -> Samplers:
        if not self.samplers:
            raise ValueError("A Chain needs at least one sampler.")
        seed, samplers = resolve_seed(self.random_state), Samplers()
        for step in self.samplers:
            step = clone(step, safe=False)
            if getattr(step, "random_state", seed) is None:
                step.random_state = seed
            samplers += samplers_of(step)
        return samplers

    def _only_picks(self) -> bool:
        return all(isinstance(step, BaseSampler) and step._only_picks() for step in self.samplers)

    def _adopt(self, samplers: Samplers, schema: Schema, steps: Sequence[Resampling]) -> None:
        super()._adopt(samplers, schema, steps)
        self.samplers_ = list(samplers)
        for sampler, step in zip(samplers, steps, strict=True):
            sampler._adopt(Samplers([sampler]), schema, [step])

    def _forget_rows(self) -> None:
        super()._forget_rows()
        for sampler in self.samplers_:
            sampler._forget_rows()
