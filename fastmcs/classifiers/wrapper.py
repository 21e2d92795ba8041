"""What the classifiers that resample inside `fit` share."""

from abc import ABC, abstractmethod
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from fastmcs._utils.parameters import check_weights
from fastmcs._utils.pickling import Versioned
from fastmcs.classifiers.folds import check_groups
from fastmcs.classifiers.inputs import class_labels
from fastmcs.classifiers.routing import last_step, requests_of
from fastmcs.classifiers.training import TrainingRows, split_parameters
from fastmcs.samplers.base import BaseSampler


def without_rows(sampler: Any) -> Any:
    """What may be saved of a fitted sampler. Another library's may hold rows anywhere."""
    if isinstance(sampler, BaseSampler):
        sampler._forget_rows()
        return sampler
    bare = clone(sampler, safe=False)
    if hasattr(sampler, "sampling_strategy_"):
        bare.sampling_strategy_ = sampler.sampling_strategy_
    return bare


class Wrapper(Versioned, ClassifierMixin, MetaEstimatorMixin, BaseEstimator, ABC):
    """Its subclasses train clones of `estimator`."""

    estimator: Any

    @abstractmethod
    def _parts(self) -> list[Any]:
        """The samplers and the estimator that see `X`."""

    def _rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, parameters: dict[str, Any]
    ) -> tuple[TrainingRows, dict[str, Any]]:
        """The arguments of `fit`, checked, and the parameters that are the same for all rows."""
        if self.estimator is not None and not all(
            hasattr(self.estimator, m) for m in ("fit", "predict")
        ):
            raise TypeError(f"estimator must be a classifier, got {self.estimator!r}.")
        y = class_labels(X, y)
        weights = None if sample_weight is None else check_weights(sample_weight, len(y))
        per_row, others = split_parameters(parameters, len(y))
        return TrainingRows(X, y, weights, check_groups(groups, len(y)), per_row), others

    def get_metadata_routing(self) -> Any:
        """Its own requests, and whatever else the estimator's last step requests for `fit`."""
        request = super().get_metadata_routing()
        for name, asked in requests_of(last_step(self.estimator)[1]).items():
            key = name if asked is True else asked
            if asked and request.fit.requests.get(key) is None:
                request.fit.add_request(param=key, alias=True)
        return request

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = [get_tags(p).input_tags for p in self._parts() if hasattr(p, "__sklearn_tags__")]
        tags.input_tags.allow_nan = all(part.allow_nan for part in inputs)
        tags.input_tags.sparse = all(part.sparse for part in inputs)
        return tags
