"""Vectors, elementary functions and random numbers."""

import numba
import numpy as np
import pytest
from scipy import special, stats

from fastmcs_kernels.runtime import elementary, jit, random, simd

FLOATS = [np.float32, np.float64]


def lanes(dtype):
    return simd.LANES32 if dtype is np.float32 else simd.LANES64


def apply(function, x):
    """`function` of each element, which must be the same by scalars and by vectors."""

    @numba.njit(error_model="numpy")
    def run(x, step):
        scalars, vectors = np.empty_like(x), np.empty_like(x)
        for i in range(x.size):
            scalars[i] = function(x[i])
        for i in range(0, x.size, step):
            simd.store(vectors, i, function(simd.load(x, i)))
        return scalars, vectors

    scalars, vectors = run(x, lanes(x.dtype.type))
    np.testing.assert_array_equal(scalars, vectors)
    return scalars


@pytest.mark.parametrize("dtype", FLOATS)
def test_exp(dtype):
    reach = 87 if dtype is np.float32 else 708
    x = np.linspace(-reach, reach, 16_000).astype(dtype)
    x[:3] = -np.inf, -1e30, np.nan
    expected = np.exp(x.astype(float))
    np.testing.assert_allclose(apply(elementary.exp, x), expected, rtol=3 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
def test_log(dtype):
    info = np.finfo(dtype)
    wide = np.geomspace(float(info.tiny), float(info.max) / 2, 8000)
    x = np.r_[wide, np.linspace(0.5, 2, 8000)].astype(dtype)
    np.testing.assert_allclose(apply(elementary.log, x), np.log(x.astype(float)), rtol=3 * info.eps)


@pytest.mark.parametrize(("dtype", "least"), [(np.float32, 1e-10), (np.float64, 1e-300)])
def test_tail_quantile(dtype, least):
    tail = np.r_[np.geomspace(least, 0.5, 8000), np.linspace(1e-3, 0.5, 8000)].astype(dtype)
    found = apply(elementary.tail_quantile, tail)
    expected = -special.ndtri(tail.astype(float))
    np.testing.assert_allclose(found, expected, rtol=10 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", FLOATS)
def test_vector_arithmetic(dtype):
    @numba.njit
    def run(a, b, out):
        u, v = simd.load(a, 0), simd.load(b, 0)
        w = simd.fma(u, 2, -v) / (1.0 + abs(v))
        w += simd.minimum(u, v) * simd.splat(a[0])
        simd.store(out, 0, simd.where((u < v) & (u != 0) | (v > 4), w, 7.0))
        return simd.total(u), simd.mask_bits(u >= v), simd.lowest_bit(40)

    a, b = np.random.default_rng(0).integers(-5, 6, (2, lanes(dtype))).astype(dtype)
    out = np.empty_like(a)
    assert run(a, b, out) == (a.sum(), sum(1 << i for i in np.flatnonzero(a >= b)), 3)
    w = (2 * a - b) / (1 + abs(b)) + np.minimum(a, b) * a[0]
    np.testing.assert_array_equal(out, np.where((a < b) & (a != 0) | (b > 4), w, 7))


@pytest.mark.parametrize("dtype", FLOATS)
def test_partial_vectors_touch_only_their_lanes(dtype):
    @numba.njit
    def run(source, target):
        vector = simd.load_doubles(source, 1, 3)
        simd.store_doubles(target, 2, vector + 1, 2)
        return simd.total(vector)

    target = np.zeros(12, dtype)
    assert run(np.arange(12, dtype=dtype), target) == 6
    assert target.tolist() == [0, 0, 2, 3] + [0] * 8


def test_uniforms_follow_splitmix64():
    def reference(key, counter):
        z = (key + counter * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return (((z ^ z >> 31) >> 12) + 0.5) / 2**52

    key = random.make_key(0, "test")
    assert random.uniforms(key, 5000).tolist() == [reference(key, i) for i in range(5000)]


def test_normals_are_standard_and_independent():
    out = np.empty(400_000)
    fill = random.fill_normals
    numba.njit(lambda a, b, c, d: fill(a, b, c, d))(
        random.make_key(1), 0, np.empty(out.size, "f4"), out
    )
    assert stats.kstest(out, "norm").pvalue > 0.01
    first, second = out.reshape(-1, 2).T
    assert abs(np.corrcoef([first[1:], second[1:], first[:-1]]) - np.eye(3)).max() < 0.01


def test_a_kernel_may_not_return_what_python_code_must_build():
    with pytest.raises(TypeError, match="may return only numbers"):
        jit.serial_kernel(lambda: np.empty(3))()
