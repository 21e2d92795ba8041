"""The Gaussian mixture estimator."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmcs._utils.parameters import (
    RandomStateLike,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    check_weights,
    resolve_seed,
)
from fastmcs._utils.threads import one_blas_thread, use_threads
from fastmcs_kernels.mixture.driver import Mixture, fit_mixture, responsibilities, score_mixture
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import make_key

_MOST_COLUMNS = {"full": 2_000, "diag": 20_000}
_KMEANS_ITERATIONS = 100


@dataclass(repr=False, eq=False)
class GaussianMixture(DensityMixin, BaseEstimator):
    """A mixture of Gaussians, fitted by expectation-maximisation.

    Names and meanings are those of scikit-learn's class, and from the same start so is the fit.
    Arithmetic and results are float64 whatever the input, and C-ordered float32 is not copied.
    A seed gives the same bits for any number of threads.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians.
    covariance_type : {"full", "diag"}, default="full"
        A covariance matrix per component, for up to 2,000 columns, or only its diagonal, for up
        to 20,000.
    tol : float, default=1e-3
        EM stops when the mean log density changes by less than this.
    reg_covar : float, default=1e-6
        Added to each variance. Where collinear columns are so large that rounding swallows it,
        the variances grow by the least share that keeps the matrix invertible.
    max_iter : int, default=100
        The most iterations of EM; 0 keeps the start.
    n_init : int, default=1
        The number of starts, of which the best fit is kept.
    weights_init : array-like of shape (n_components,), default=None
        The starting weights. Whatever is not given comes from a k-means clustering.
    means_init : array-like of shape (n_components, n_features), default=None
        The starting means.
    precisions_init : array-like, default=None
        The starting inverse covariances, shaped like `covariances_`.
    random_state : int, RandomState or Generator, default=None
        Seeds k-means and `sample`.
    warm_start : bool, default=False
        Start from the last fit, if there is one.
    n_jobs : int, default=None
        The number of threads; `None` takes what Numba currently allows.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_ : ndarray
        Of shape (n_components, n_features, n_features), or (n_components, n_features) for "diag".
    precisions_ : ndarray
        The inverses of the covariances.
    precisions_cholesky_ : ndarray
        Upper triangular factors `U` of the precisions, `U @ U.T`; for "diag", their square roots.
    converged_ : bool
        Whether the best fit met `tol`.
    n_iter_ : int
        Its number of iterations.
    lower_bound_ : float
        The rows' mean log density at the start of its last iteration.
    lower_bounds_ : list of float
        The same for each iteration.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only when `X` has column names.

    Examples
    --------
    >>> from fastmcs import GaussianMixture
    >>> X = [[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]]
    >>> mixture = GaussianMixture(2, random_state=0).fit(X)
    >>> sorted(mixture.means_.round(3).tolist())
    [[1.0, 2.0], [10.0, 2.0]]
    """

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float = 1e-6
    max_iter: int = 100
    n_init: int = 1
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    random_state: RandomStateLike = None
    warm_start: bool = False
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of `X`, each counted `sample_weight` times. `y` is ignored."""
        n_components = check_integer("n_components", self.n_components)
        check_choice("covariance_type", self.covariance_type, _MOST_COLUMNS)
        max_iter = check_integer("max_iter", self.max_iter, least=0)
        n_init = check_integer("n_init", self.n_init)
        tol, ridge = check_number("tol", self.tol), check_number("reg_covar", self.reg_covar)
        warm = check_flag("warm_start", self.warm_start) and hasattr(self, "converged_")
        seed = resolve_seed(self.random_state)
        rows = self._rows(X, reset=not warm, ensure_min_samples=2)
        if len(rows) < n_components:
            raise ValueError(f"n_components={n_components} is more than n_samples={len(rows)}.")
        weights = _row_weights(sample_weight, len(rows))
        diagonal = self.covariance_type == "diag"
        shape = (n_components, *rows.shape[1:] * (1 if diagonal else 2))
        given = self._last_fit(shape) if warm else self._given_start(shape)
        settings: Any = {"diagonal": diagonal, "ridge": ridge, "tol": tol, "weights": weights}

        def attempt(number: int) -> Mixture:
            key = make_key(seed, "mixture", number)
            start = fit_mixture(
                rows, n_components, max_iter=0, key=key, kmeans_iter=_KMEANS_ITERATIONS, **settings
            )
            return fit_mixture(rows, start._replace(**given), max_iter=max_iter, **settings)

        with use_threads(self.n_jobs):
            if given.keys() >= {"weights", "means", "covariances"}:
                best = fit_mixture(rows, Mixture(**given), max_iter=max_iter, **settings)
            else:
                best = max(map(attempt, range(n_init)), key=lambda mixture: mixture.bounds[-1:])
        self._keep(best)
        if max_iter and not best.converged:
            warnings.warn(
                f"EM did not converge in max_iter={max_iter} iterations. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: ArrayLike) -> Array:
        """Each row's likeliest component."""
        with use_threads(self.n_jobs):
            return score_mixture(self._mixture(), self._rows(X))[1]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each component's probability for each row, of shape (n_samples, n_components)."""
        with use_threads(self.n_jobs):
            return responsibilities(self._mixture(), self._rows(X))

    def score_samples(self, X: ArrayLike) -> Array:
        """The logarithm of the density at each row."""
        with use_threads(self.n_jobs):
            return score_mixture(self._mixture(), self._rows(X))[0]

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The rows' mean log density. `y` is ignored."""
        densities = self.score_samples(X)
        return float(np.average(densities, weights=_row_weights(sample_weight, len(densities))))

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on `X`: lower is better."""
        return 2 * self._n_parameters() - 2 * float(self.score_samples(X).sum())

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on `X`: lower is better."""
        densities = self.score_samples(X)
        return self._n_parameters() * math.log(len(densities)) - 2 * float(densities.sum())

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw rows, in order of component, and return them with their components."""
        mixture = self._mixture()
        generator = np.random.default_rng(resolve_seed(self.random_state))
        shares = mixture.weights / mixture.weights.sum()
        counts = generator.multinomial(check_integer("n_samples", n_samples), shares)
        rows = generator.standard_normal((n_samples, mixture.means.shape[1]))
        parts = np.split(rows, np.cumsum(counts)[:-1])
        with one_blas_thread():
            for part, mean, factor in zip(
                parts, mixture.means, mixture.precisions_cholesky, strict=True
            ):
                part[:] = mean + (
                    part / factor if factor.ndim == 1 else part @ np.linalg.inv(factor)
                )
        return rows, np.repeat(np.arange(len(counts)), counts)

    def _rows(self, X: Any, reset: bool = False, **checks: Any) -> Array:
        # Before converting, so that a refusal allocates nothing, and again for nested lists.
        self._check_width(getattr(X, "shape", ()))
        dtypes = [np.float64, np.float32]
        rows: Array = validate_data(self, X, reset=reset, dtype=dtypes, order="C", **checks)
        self._check_width(rows.shape)
        return rows

    def _check_width(self, shape: tuple[int, ...]) -> None:
        most = _MOST_COLUMNS[self.covariance_type]
        if len(shape) == 2 and shape[1] > most:
            limits = " and ".join(f"{n:,} for {name!r}" for name, n in _MOST_COLUMNS.items())
            raise ValueError(
                f"X has {shape[1]:,} columns, too many for covariance_type="
                f"{self.covariance_type!r}. The limits are {limits}."
            )

    def _given_start(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """The fields of the starting `Mixture` that the parameters set."""
        given = {}
        if self.weights_init is not None:
            weights = given["weights"] = _shaped("weights_init", self.weights_init, shape[:1])
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise ValueError(f"weights_init must be at least 0 and sum to 1, got {weights}.")
        if self.means_init is not None:
            given["means"] = _shaped("means_init", self.means_init, shape[:2])
        if self.precisions_init is not None:
            precisions = _shaped("precisions_init", self.precisions_init, shape)
            given["covariances"], given["precisions_cholesky"] = _invert(precisions)
        return given

    def _last_fit(self, shape: tuple[int, ...]) -> dict[str, Any]:
        if self.covariances_.shape != shape:
            raise ValueError("warm_start needs the last fit's n_components and covariance_type.")
        return {**self._mixture()._asdict(), "bounds": (self.lower_bound_,)}

    def _keep(self, mixture: Mixture) -> None:
        self.weights_, self.means_, self.covariances_, factors = mixture[:4]
        self.precisions_cholesky_ = factors
        with one_blas_thread():
            self.precisions_ = factors**2 if factors.ndim == 2 else factors @ factors.mT
        self.converged_ = mixture.converged
        self.lower_bounds_ = list(mixture.bounds)
        self.n_iter_ = len(mixture.bounds)
        self.lower_bound_ = mixture.bounds[-1] if mixture.bounds else -math.inf

    def _mixture(self) -> Mixture:
        check_is_fitted(self, "precisions_cholesky_")
        return Mixture(self.weights_, self.means_, self.covariances_, self.precisions_cholesky_)

    def _n_parameters(self) -> int:
        covariances = self._mixture().covariances
        n_components, n_columns = covariances.shape[:2]
        spread = n_columns if covariances.ndim == 2 else n_columns * (n_columns + 1) // 2
        return int(n_components * (1 + n_columns + spread) - 1)


def _shaped(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """A finite float64 copy of `value`, which must have this shape."""
    array = np.array(value, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, got {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """The weights over the largest, so that their scale cannot overflow a sum."""
    if sample_weight is None:
        return None
    weights = check_weights(sample_weight, n_rows)
    return np.asarray(weights / weights.max())


def _invert(precisions: Array) -> tuple[Array, Array]:
    """The covariances of these precisions, and the precisions' upper Cholesky factors."""
    if precisions.ndim == 2:
        if precisions.min() <= 0:
            raise ValueError(f"precisions_init must be positive, got {precisions.min()}.")
        return 1 / precisions, np.sqrt(precisions)
    roots = np.sqrt(np.abs(precisions.diagonal(axis1=1, axis2=2)))
    if (np.abs(precisions - precisions.mT) > 1e-5 * roots[:, None] * roots[..., None]).any():
        raise ValueError("precisions_init must be symmetric.")
    with one_blas_thread():
        try:
            # Reversing both axes turns the lower factor into the upper one.
            factors = np.linalg.cholesky(precisions[:, ::-1, ::-1])[:, ::-1, ::-1]
        except np.linalg.LinAlgError:
            raise ValueError("precisions_init must be positive definite.") from None
        return np.linalg.inv(precisions), factors.copy()
