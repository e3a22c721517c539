"""The functions of NumPy that stay distributed. Each keeps NumPy's meaning."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kindling.tensor._base import Base
from kindling.tensor._elementwise import sample


def _reduction(method: str) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        return getattr(a, method)(axis, keepdims)

    return reduce


def _spread(method: str) -> Callable[..., Any]:
    def reduce(
        a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Any:
        return getattr(a, method)(axis, keepdims, correction=ddof)

    return reduce


def _distributed(*values: Any) -> Any:
    return next(value for value in values if isinstance(value, Base))


def _joining(method: str) -> Callable[..., Any]:
    def join(arrays: Sequence[Any], axis: int = 0) -> Any:
        return getattr(_distributed(*arrays), method)(arrays, axis)

    return join


def _where(condition: Any, x: Any, y: Any) -> Any:
    dtype = np.result_type(sample(x), sample(y))
    first = _distributed(condition, x, y)._distributed(x, dtype)
    return first.where(condition, y)


def _clip(
    a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    return a.clamp(min if a_min is None else a_min, max if a_max is None else a_max)


def _cumsum(a: Any, axis: int | None = None) -> Any:
    return a.flatten().cumsum(0) if axis is None else a.cumsum(axis)


def _transpose(a: Any, axes: Any = None) -> Any:
    return a.T if axes is None else a.permute(axes)


def _quantile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.quantile(q, axis, keepdims)


def _percentile(a: Any, q: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.quantile(np.true_divide(q, 100), axis, keepdims)


def _median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.quantile(0.5, axis, keepdims)


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.sum: _reduction("sum"),
    np.prod: _reduction("prod"),
    np.mean: _reduction("mean"),
    np.max: _reduction("amax"),
    np.amax: _reduction("amax"),
    np.min: _reduction("amin"),
    np.amin: _reduction("amin"),
    np.argmax: _reduction("argmax"),
    np.argmin: _reduction("argmin"),
    np.all: _reduction("all"),
    np.any: _reduction("any"),
    np.std: _spread("std"),
    np.var: _spread("variance"),
    np.quantile: _quantile,
    np.percentile: _percentile,
    np.median: _median,
    np.histogram: lambda a, bins=10, range=None: a.histogram(bins, range),
    np.concatenate: _joining("cat"),
    np.stack: _joining("stack"),
    np.einsum: lambda equation, *x: _distributed(*x).einsum(equation, *x),
    np.where: _where,
    np.cumsum: _cumsum,
    np.transpose: _transpose,
    np.clip: _clip,
    np.reshape: lambda a, shape: a.reshape(shape),
    np.expand_dims: lambda a, axis: a.unsqueeze(axis),
    np.squeeze: lambda a, axis=None: a.squeeze(axis),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
}
