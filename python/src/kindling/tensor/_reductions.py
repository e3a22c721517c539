"""Operations along axes. They have PyTorch's meaning, and take NumPy's keywords too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kindling._bridge import arrays
from kindling._bridge.calls import call
from kindling._bridge.jvm import Sizes, java_array, sizes, whole
from kindling._bridge.settings import real
from kindling.tensor._base import Base

if TYPE_CHECKING:
    from typing_extensions import Self

    from kindling.tensor._tensor import DistributedTensor


class IndexedValues(NamedTuple):
    """Values, and the positions along an axis from which they were taken."""

    values: DistributedTensor
    indices: DistributedTensor

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        # NumPy would stack the two, and the stack would broadcast in x - x.max(1).
        raise TypeError(
            "this is a pair of values and indices, as in PyTorch; take its .values, "
            "or call amax or amin"
        )


class Histogram(NamedTuple):
    """How many values lie in each bin, and the bins' edges, which are one more."""

    counts: NDArray[np.int64]
    edges: NDArray[Any]


class Reductions(Base):
    def _reduce(self, method: str, given: dict[str, Any], *more: Any) -> Self:
        dim, keep = _axis(given)
        dims = range(self.ndim) if dim is None else sizes("dim", dim)
        if not dims and self.ndim > 0:
            raise ValueError(f"{method}: name at least one axis, or none for all")
        return self._apply(method, java_array("int", dims), *more, keep)

    def _averaged(self) -> Self:
        """As in NumPy, whole numbers and booleans are averaged in double precision."""
        return self if self.dtype.kind == "f" else self._cast(np.float64)

    def _position(self, method: str, given: dict[str, Any]) -> Self:
        dim, keep = _axis(given)
        if dim is not None:
            return self._apply(method, whole("dim", dim), keep)
        flat = self._apply(method)
        ones = java_array("long", [1] * self.ndim)
        return flat._apply("reshape", ones) if keep else flat

    def _indexed(self, method: str, *arguments: Any) -> IndexedValues:
        both = getattr(self._java_obj, method)(*arguments)
        kind: Any = type(self)
        return IndexedValues(
            kind(self.spark, both.values()), kind(self.spark, both.indices())
        )

    def _extreme(self, method: str, given: dict[str, Any]) -> Any:
        if given["dim"] is None:
            return self._reduce(f"a{method}", given)
        dim, keep = _axis(given)
        return self._indexed(method, whole("dim", dim), keep)

    def sum(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """The sum over some axes, or over all."""
        return self._reduce("sum", locals())

    def prod(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """The product."""
        return self._reduce("prod", locals())

    def amax(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """The greatest value."""
        return self._reduce("amax", locals())

    def amin(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """The least value."""
        return self._reduce("amin", locals())

    def all(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """Whether every value is true."""
        return self._reduce("all", locals())

    def any(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """Whether some value is true."""
        return self._reduce("any", locals())

    def mean(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """The mean."""
        return self._averaged()._reduce("mean", locals())

    def logsumexp(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Self:
        """``log(sum(exp(x)))``, without overflow."""
        return self._averaged()._reduce("logsumexp", locals())

    def variance(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
        correction: float = 1,
    ) -> Self:
        """The variance, with n - 1 as in PyTorch. NumPy has ``correction=0``."""
        given = locals()
        return self._averaged()._reduce(
            "variance", given, real("correction", correction)
        )

    def std(
        self,
        dim: Sizes | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
        correction: float = 1,
    ) -> Self:
        """The standard deviation, with n - 1 as in PyTorch. NumPy has ``correction=0``."""
        given = locals()
        return self._averaged()._reduce("std", given, real("correction", correction))

    def max(
        self,
        dim: int | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Any:
        """The greatest value, over all axes or over ``axis``.

        As in PyTorch, ``max(dim)`` gives the values with their indices.
        """
        return self._extreme("max", locals())

    def argmax(
        self,
        dim: int | None = None,
        keep_dim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Self:
        """Where the first greatest value is: along an axis, or in the flat tensor."""
        return self._position("argmax", locals())

    def min(
        self,
        dim: int | None = None,
        keep_dim: bool = False,
        *,
        axis: Sizes | None = None,
        keepdims: bool = False,
    ) -> Any:
        """The least value, over all axes or over ``axis``.

        As in PyTorch, ``min(dim)`` gives the values with their indices.
        """
        return self._extreme("min", locals())

    def argmin(
        self,
        dim: int | None = None,
        keep_dim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Self:
        """Where the first least value is: along an axis, or in the flat tensor."""
        return self._position("argmin", locals())

    def topk(self, k: int, dim: int = -1, largest: bool = True) -> IndexedValues:
        """The k greatest values along an axis, or the k least, in order."""
        return self._indexed("topk", whole("k", k), whole("dim", dim), bool(largest))

    def quantile(
        self,
        q: ArrayLike,
        dim: int | None = None,
        keep_dim: bool = False,
        *,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Self:
        """Exact quantiles, interpolated linearly, over all axes or along one.

        The axes of ``q`` come first in the result, which has no gradient. This tensor
        may be computed several times, so cache it.
        """
        along, keep = _axis(locals())
        shares = np.asarray(q)
        if shares.dtype.kind not in "iuf":
            raise TypeError(f"q must be one or more numbers from 0 to 1, not {q!r}")
        doubles = arrays.to_tensor(shares.astype(np.float64)).toDoubleArray()
        values = self._averaged()
        wide = values._cast(np.promote_types(values.dtype, np.float32))
        if along is None:
            found = wide._apply("quantile", doubles)
            rest = (1,) * self.ndim if keep else ()
        else:
            found = wide._apply("quantile", doubles, whole("dim", along), keep)
            rest = found.shape[1:]
        shape = java_array("long", shares.shape + rest)
        return found._apply("reshape", shape)._cast(values.dtype)

    def histogram(
        self, bins: int = 10, range: tuple[float, float] | None = None
    ) -> Histogram:
        """Counts all elements now, in bins of equal width, as ``numpy.histogram``."""
        ends = [] if range is None else [real("range", end) for end in range]
        if range is not None and len(ends) != 2:
            raise ValueError(f"range takes two numbers, not {range!r}")
        found = call(self._java_obj, "histogram", whole("bins", bins), *ends)
        counts, edges = map(arrays.to_numpy, (found.counts(), found.edges()))
        return Histogram(counts, edges)

    def cumsum(self, dim: int) -> Self:
        """The running sums along an axis."""
        return self._apply("cumsum", whole("dim", dim))

    def softmax(self, dim: int) -> Self:
        """Probabilities along an axis."""
        return self._apply("softmax", whole("dim", dim))

    def log_softmax(self, dim: int) -> Self:
        """The logarithm of :meth:`softmax`."""
        return self._apply("logSoftmax", whole("dim", dim))


def _axis(given: dict[str, Any]) -> tuple[Any, bool]:
    if given["dim"] is not None and given["axis"] is not None:
        raise TypeError("give either dim or axis, not both")
    dim = given["axis"] if given["dim"] is None else given["dim"]
    return dim, bool(given["keep_dim"] or given["keepdims"])
