"""Input that is degenerate, and input that is wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastmcs import ADASYN, MCSGMM, SMOTE, BorderlineSMOTE, LoRAS, SafeLevelSMOTE
from tests.samplers.shared import SAMPLERS, blobs, every_sampler

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fallbacks(sampler):
    return " ".join(sampler.report_.to_dict()["classes"][1]["fallbacks"])


@every_sampler
@pytest.mark.parametrize(
    ("counts", "gap"), [((40, 12), 50), ((42, 40), 1), ((50, 5), 1), ((3, 2), 1)]
)
def test_counts_are_exact(make, counts, gap):
    X, y = make().fit_resample(*blobs(counts, gap=gap))
    assert np.bincount(y).tolist() == [counts[0]] * 2
    assert np.isfinite(X).all()


def test_fallbacks_are_reported():
    assert "Used 3 neighbours within the class, not 5" in fallbacks(SMOTE().fit(*blobs((20, 4))))
    apart = blobs((40, 12), gap=50)
    assert "No row is on the border" in fallbacks(BorderlineSMOTE().fit(*apart))
    assert "No row has a neighbour of another class" in fallbacks(ADASYN().fit(*apart))
    line = np.arange(100)[:, None] + 0.5
    assert "plain SMOTE" in fallbacks(SafeLevelSMOTE().fit(line, np.arange(100) % 10 == 0))


@every_sampler
@pytest.mark.parametrize(("size", "cause"), [(1, "only one row"), (8, "only identical rows")])
def test_a_class_without_variety_is_copied(make, size, cause):
    X, y = blobs((30, size))
    X[y == 1] = 0.1
    with pytest.warns(UserWarning, match=f"class 'rare' has {cause}"):
        sampler = make().fit(X, np.array(["common", "rare"])[y])
    assert_array_equal(sampler.sample()[0], np.full((30 - size, 4), 0.1))


@every_sampler
def test_balanced_input_comes_back(make):
    X, y = blobs((20, 20))
    sampler = make()
    np.testing.assert_equal(sampler.fit_resample(X, y), (X, y))
    assert sampler.sample()[0].shape == (0, 4)
    assert list(sampler.iter_samples(5)) == []


@every_sampler
def test_units_do_not_matter_with_scale(make):
    X, y = blobs((400, 90))
    units, offset = 2.0 ** np.array([-40, 0, 40, 0]), np.array([0, 0, 0, 1e9])
    X = (X + offset) - offset
    expected = make(scale=True).fit(X, y).sample()[0]
    found = make(scale=True).fit(X * units + offset, y).sample()[0]
    assert_allclose((found - offset) / units, expected, atol=1e-4)


@every_sampler
@pytest.mark.parametrize("shape", ["collinear", "wide", "duplicates"])
def test_degenerate_shapes(make, shape):
    X, y = blobs((120, 12), n_columns=60 if shape == "wide" else 3)
    if shape == "collinear":
        X = X @ np.random.default_rng(0).normal(size=(3, 8))
    if shape == "duplicates":
        X, y = np.tile(X, (7, 1)), np.tile(y, 7)
    sampler = make(bounds=None).fit(X, y)
    new, rows = sampler.sample()[0], X[y == 1]
    assert (abs(new - rows.mean(axis=0)) < 10 * X.std(axis=0)).all()
    if make in [
        SAMPLERS[name] for name in ("smote", "adasyn", "borderline-1", "safe-level", "pdfos")
    ]:
        ranks = [
            np.linalg.matrix_rank(part - rows[0], tol=1e-9) for part in (rows, np.r_[rows, new])
        ]
        assert ranks[0] == ranks[1]


X, y = blobs((30, 10))


def with_value(array, index, value, dtype=float):
    array = array.astype(dtype)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        (with_value(X, (7, 2), -np.inf), y, ValueError, "infinity in column 2, row 7"),
        (with_value(X, (7, 2), 1e150), y, ValueError, r"1e\+150 in column 2, row 7"),
        (X, with_value(y, 5, np.nan), ValueError, "missing label .* row 5"),
        (X, with_value(y, 5, None, object), ValueError, "missing label .* row 5"),
        (X, with_value(y, 5, np.inf), ValueError, "continuous"),
        (X, X[:, 0], ValueError, "continuous"),
        (X, X > 0, ValueError, "Multilabel"),
        (X, ["a", 1] * 20, TypeError, "mixes labels of the types int and str"),
        (X, np.ones(40, int), ValueError, "only one class, 1"),
        (X, y[:-1], ValueError, "X has 40 rows, and y has 39"),
        (X, None, ValueError, "y is None"),
        (X[:0], y[:0], ValueError, "no rows"),
        (X[:, :0], y, ValueError, "no columns"),
        (X[:, 0], y, ValueError, "2-D"),
        ([[1, 2], [3]], [0, 1], ValueError, "differ in length"),
        (X * 1j, y, ValueError, "Complex"),
        (np.ma.masked_greater(X, 1), y, TypeError, "masked"),
        (sparse.csr_array(X), y, TypeError, "sparse"),
        (np.zeros((1_002, 1)), np.arange(1_002), ValueError, "more than 1,000 classes"),
        (np.zeros((10**5, 1)), np.arange(10**5), ValueError, "more than 1,000 classes"),
        (np.zeros((3, 20_001)), [0, 0, 1], ValueError, "20,001 columns; the limit is 20,000"),
    ],
)
def test_bad_data(X, y, error, message):
    with pytest.raises(error, match=message):
        MCSGMM().fit_resample(X, y)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        *((SMOTE, "sampling_strategy", v) for v in ("most", 0, 1.5, 50, None, {9: 50}, {1: 3})),
        *((SMOTE, "sampling_strategy", v) for v in ({1: 20.5}, lambda y: 3, True, np.nan)),
        *((SMOTE, "k_neighbors", value) for value in (0, 2.5, "5")),
        *((SMOTE, "bounds", v) for v in ("clip", (0, 1), {9: (0, 1)}, {0: (1, 0)}, {0: 1})),
        *((SMOTE, "categorical_features", value) for value in ("all", [4], ["a"], [True], 1)),
        (SMOTE, "passthrough", "id"),
        (SMOTE, "random_state", -1),
        (SMOTE, "random_state", "1"),
        (SMOTE, "n_jobs", 0),
        (SMOTE, "scale", "no"),
        (SMOTE, "verbose", "yes"),
        (MCSGMM, "variant", "best"),
        (MCSGMM, "smoothing", -1),
        (MCSGMM, "n_components", 0),
        (BorderlineSMOTE, "kind", 2),
        (BorderlineSMOTE, "m_neighbors", 0),
        (ADASYN, "n_neighbors", None),
        (LoRAS, "sigma", np.inf),
        (LoRAS, "n_affine", 10**9),
    ],
)
def test_bad_parameters(make, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        make(**{name: value}).fit_resample(X, y)


def test_bad_calls():
    sampler = SMOTE().fit(X, y)
    with pytest.raises(ValueError, match="class 0, but only"):
        sampler.sample({0: 3})
    with pytest.raises(ValueError, match="n must be at least 0"):
        sampler.sample(-1)
    with pytest.raises(ValueError, match="batch_size"):
        sampler.iter_samples(0)
    with pytest.raises(ValueError, match="each of 40 rows, got 3"):
        sampler.carry([1, 2, 3])


def test_limits():
    with pytest.raises(ValueError, match="at most 2,000"):
        MCSGMM(variant="paper").fit(np.zeros((3, 2_001)), [0, 0, 1])
    sampler = SMOTE(sampling_strategy={1: 10**13})
    with pytest.raises(MemoryError, match="iter_samples"):
        sampler.fit_resample(X, y)
    assert next(sampler.fit(X, y).iter_samples(7))[0].shape == (7, 4)
