"""What holds for any table."""

import decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samplers.shared import SAMPLERS
from tests.tables.shared import CONTAINERS, cells, labels, resample, with_missing

pytestmark = pytest.mark.filterwarnings("ignore:The class .* copies")

#: How to make n values, their dtype, and the dtype that also holds missing cells.
NUMBERS = [
    (lambda rng, n: rng.normal(size=n), "float64", "float64"),
    (lambda rng, n: rng.standard_cauchy(n), "float32", "Float32"),
    (lambda rng, n: rng.normal(size=n), "float16", "halffloat[pyarrow]"),
    (lambda rng, n: rng.integers(-128, 128, n), "int8", "Int8"),
    (lambda rng, n: rng.integers(0, 2**16, n), "uint16", "uint16[pyarrow]"),
    (lambda rng, n: rng.integers(-(2**31), 2**31, n), "int32", "Int32"),
    (lambda rng, n: rng.integers(-(2**63), 2**63, n), "int64", "Int64"),
    (lambda rng, n: rng.random(n) < 0.5, "bool", "boolean"),
    (lambda rng, n: rng.integers(1, 9, n) * (rng.random(n) < 0.3), "float64", "float64"),
]
OTHERS = [
    (lambda rng, n: rng.choice(["", "a", "é", "nan"], n), "str", "str"),
    (lambda rng, n: rng.choice(["x", "y", "z"], n), "category", "category"),
    (lambda rng, n: rng.integers(0, 2**30, n).astype("M8[ms]"), "M8[ms]", "M8[ms]"),
    (lambda rng, n: np.array([decimal.Decimal(at) for at in range(n)]), "object", "object"),
    (lambda rng, n: np.arange(n), "int64", "int64"),
]


@st.composite
def tables(draw, kinds):
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(7, 150))
    columns = {}
    for at, (make, plain, nullable) in enumerate(
        draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=11))
    ):
        values = pd.Series(make(rng, n_rows)).astype(plain)
        if nullable != "int64" and (share := draw(st.sampled_from([0, 0, 0.2, 0.9]))):
            values = pd.Series(with_missing(values, nullable, share, seed=at))
        columns[f"c{at}"] = values
    y = labels(n_rows, draw(st.integers(1, n_rows // 3)))
    y[-2:] = draw(st.sampled_from([0, 2]))
    y[0] = 1
    return pd.DataFrame(columns), y


samplers = st.sampled_from(list(SAMPLERS.values()))


@settings(max_examples=80)
@given(tables(NUMBERS + OTHERS), samplers)
def test_the_libraries_agree_and_new_cells_are_plausible(table, make):
    frame, y = table
    first, *others = (resample(make(), convert(frame), y) for convert in CONTAINERS.values())
    assert others == [first, first]
    sampler = make().fit(frame, y)
    parents, partners, _ = sampler.provenance()
    roles = sampler.report_.to_dict()["roles"].values()
    for role, real, new in zip(roles, cells(frame), first, strict=True):
        present = [cell for cell in real if cell is not None]
        for cell, parent, partner in zip(new, parents, partners, strict=True):
            if role in ("continuous", "integer"):
                assert (cell is None) == (real[parent] is None)
                assert cell is None or min(present) <= cell <= max(present)
            elif role in ("flag", "category"):
                # MCS-GMM may report a border row in place of the partner that donates.
                assert cell in (real[parent], real[partner]) or (
                    make is SAMPLERS["mcsgmm-paper"]
                    and cell in [real[at] for at in np.flatnonzero(y == y[parent])]
                )
            else:
                assert cell == real[parent]


@given(st.sampled_from(NUMBERS).flatmap(lambda kind: tables([kind])), samplers)
def test_a_frame_gives_its_arrays_rows(table, make):
    frame, y = table
    frame = frame.loc[:, [isinstance(dtype, np.dtype) for dtype in frame.dtypes]]
    frame = frame.assign(last=np.ones(len(y), frame.dtypes.iloc[0] if frame.shape[1] else float))
    expected = resample(make(), np.ascontiguousarray(frame), y)
    for convert in CONTAINERS.values():
        assert resample(make(), convert(frame), y) == expected
