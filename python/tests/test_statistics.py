"""Distributed quantiles and histograms against NumPy's."""

import numpy as np
import pytest
from kindling import DistributedTensor

pytestmark = pytest.mark.classic

A = np.random.default_rng(0).normal(size=(9, 5)) * 10


@pytest.mark.parametrize(
    ("dtype", "function"),
    [
        ("f8", lambda a: np.quantile(a, [0.9, 0.1], axis=0)),
        ("f8", lambda a: np.quantile(a, 0.3, keepdims=True)),
        ("i4", lambda a: np.percentile(a, [[25], [80]], axis=-1, keepdims=True)),
        ("f2", np.median),
    ],
)
def test_quantiles_are_numpys(spark, dtype, function):
    array = A.astype(dtype)
    found = function(DistributedTensor.of(spark, array, (4, 2)))
    np.testing.assert_allclose(found.numpy(), function(array), rtol=1e-12, strict=True)


@pytest.mark.parametrize(("dtype", "arguments"), [("f8", ()), ("i8", (6, (-9, 9)))])
def test_histograms_are_numpys(spark, dtype, arguments):
    array = A.astype(dtype)
    found = np.histogram(DistributedTensor.of(spark, array, (4, 2)), *arguments)
    for ours, theirs in zip(found, np.histogram(array, *arguments), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
