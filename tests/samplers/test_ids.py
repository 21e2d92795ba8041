"""Which columns are IDs, and which copied columns get a warning."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastmcs import SMOTE
from tests.tables.shared import CONTAINERS, every_library, labels

N = 2_000
rng = np.random.default_rng(0)
SPARSE = rng.choice(10**9, N, replace=False)


def role(name, values, **parameters):
    X = pd.DataFrame({name: values, "x": rng.normal(size=len(values))})
    y = labels(len(X), min(len(X) // 3, 50))
    return SMOTE(**parameters).fit(X, y).report_.to_dict()["roles"][name]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(N), "id"),
        (rng.permutation(N) + 1e6, "id"),
        (rng.choice(20 * N, N, replace=False), "id"),
        (np.r_[:999, 10**9 : 10**9 + 999], "id"),
        (np.where(np.arange(N) % 9, np.arange(N), np.nan), "id"),
        (rng.choice(10**7, 200_000, replace=False), "id"),
        (np.arange(200_000) // 2, "integer"),
        (np.r_[:N, N // 2], "integer"),
        (np.sort(SPARSE), "integer"),
        (np.unique(rng.normal(3e5, 5e4, 400).round()), "integer"),
        (np.arange(N) + 0.5, "continuous"),
        (np.arange(15), "integer"),
    ],
)
def test_by_values(values, expected):
    assert role("a", values) == role("a", rng.permutation(values)) == expected
    assert role("a", values, verbose=True) == expected  # In chunks.


@pytest.mark.parametrize("name", ["id", "ID", "customer_id", "CustomerId", "userID", "Unnamed: 0"])
def test_by_name(name):
    assert role(name, SPARSE) == role(name, SPARSE[:9]) == role(name, SPARSE.astype(str)) == "id"
    assert role(name, SPARSE % 500) == "integer"
    assert role(name, np.char.add("c", (SPARSE % 20).astype(str))) == "category"
    assert role(name, SPARSE, categorical_features=None) == "integer"
    assert role(name, SPARSE.astype(str), categorical_features=[name]) == "category"


@pytest.mark.parametrize("name", ["paid", "valid", "width", "number_of_views", "price_index", 7])
def test_other_names_say_nothing(name):
    assert role(name, SPARSE) == "integer"


def test_an_array_has_ids_too_unless_it_has_nothing_else():
    X, y = np.arange(400.0).reshape(200, 2), labels()
    assert SMOTE().fit(X, y).report_.to_dict()["roles"] == {0: "integer", 1: "integer"}
    X[:, 1] = rng.normal(size=200)
    assert SMOTE().fit(X, y).report_.to_dict()["roles"] == {0: "id", 1: "continuous"}


AMOUNTS = [" " if at % 50 == 0 else f"{value:.2f}" for at, value in enumerate(rng.random(200) * 99)]
VECTORS = list(rng.normal(size=(200, 8)))


@every_library
@pytest.mark.parametrize(
    ("values", "message", "remedy"),
    [
        (AMOUNTS, "'odd' is text, though nearly all", "categorical_features"),
        (VECTORS, "'odd' holds vectors", "passthrough"),
    ],
    ids=["text", "vectors"],
)
@pytest.mark.filterwarnings("error")
def test_a_column_that_is_copied_in_vain_is_named(library, values, message, remedy):
    X = CONTAINERS[library](pd.DataFrame({"x": rng.normal(size=200), "odd": values}))
    with pytest.warns(UserWarning, match=message):
        SMOTE().fit(X, labels())
    SMOTE(**{remedy: ["odd"]}).fit(X, labels())


def test_vectors_of_a_fixed_size_are_named():
    X = pl.DataFrame({"x": rng.normal(size=200), "odd": np.array(VECTORS, "f4")})
    for table in (X, pa.table(X)):
        with pytest.warns(UserWarning, match="'odd' holds vectors"):
            SMOTE().fit(table, labels())


@every_library
@pytest.mark.filterwarnings("error")
def test_codes_words_and_lists_get_no_warning(library):
    columns = {
        "x": rng.normal(size=200),
        "postcode": [f"{at:05}" for at in range(200)],
        "declared": pd.Categorical(AMOUNTS),
        "rooms": rng.choice(["1", "2", "3", "4+"], 200),
        "tags": [["a", "b"]] * 200,
        "basket": [list(range(at % 5)) for at in range(200)],
    }
    assert SMOTE().fit(CONTAINERS[library](pd.DataFrame(columns)), labels()).n_features_in_ == 6
