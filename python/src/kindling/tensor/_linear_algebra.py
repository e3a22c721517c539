"""Decompositions of distributed matrices. Each runs jobs, and has no gradient."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from kindling._bridge.arrays import to_numpy
from kindling._bridge.calls import call
from kindling._bridge.jvm import java_class, whole
from kindling._bridge.settings import real
from kindling.tensor._autograd import java_tensor
from kindling.tensor._base import RECORDING, Base

if TYPE_CHECKING:
    from kindling.tensor import DistributedTensor


class Qr(NamedTuple):
    """Orthonormal columns ``q``, which are lazy, and the upper triangle ``r``."""

    q: DistributedTensor
    r: NDArray[Any]


class Svd(NamedTuple):
    """A matrix as ``u * s @ vh``, with the largest singular value first."""

    u: DistributedTensor
    s: NDArray[Any]
    vh: DistributedTensor


@dataclass(frozen=True, eq=False)
class Pca:
    """Principal components, under scikit-learn's names."""

    mean: NDArray[Any]
    components: NDArray[Any]
    explained_variance: NDArray[Any]
    explained_variance_ratio: NDArray[Any]
    _java_obj: Any = field(repr=False)

    def transform(self, rows: DistributedTensor) -> DistributedTensor:
        """Each row's coordinates along the components."""
        found = self._java_obj.transform(java_tensor("rows", rows))
        return type(rows)(rows.spark, found)


def _operand(x: Base) -> Any:
    return x._java_obj if RECORDING.get() else x._java_obj.detach()


class LinearAlgebra(Base):
    def _wrapped(self, java: Any) -> Any:
        return type(self)(self.spark, java)

    def _svd(self, method: str, *arguments: Any) -> Svd:
        found = call(_operand(self), method, *arguments)
        u, vh = self._wrapped(found.u()), self._wrapped(found.vh())
        return Svd(u, to_numpy(found.s()), vh)

    def qr(self) -> Qr:
        """The reduced QR factors, for up to 4,096 columns."""
        found = call(_operand(self), "qr")
        return Qr(self._wrapped(found.q()), to_numpy(found.r()))

    def svd(self, k: int | None = None) -> Svd:
        """All singular values and their vectors, or the ``k`` largest.

        With ``k``, and both sides over 1,024, it is :meth:`randomized_svd`.
        """
        return self._svd("svd", *([] if k is None else [whole("k", k)]))

    def randomized_svd(self, k: int, iterations: int = 7, seed: int = 0) -> Svd:
        """An approximation. Singular values that fall slowly need more iterations."""
        rng = java_class("kindling.tensor.Rng").of(whole("the seed", seed))
        rounds = whole("iterations", iterations)
        return self._svd("randomizedSvd", whole("k", k), rounds, rng)

    def lstsq(self, y: Any, rcond: float | None = None) -> NDArray[Any]:
        """The ``w`` that brings ``self @ w`` closest to ``y``; of several, the shortest.

        Args:
            y: A vector or a matrix, distributed or local.
            rcond: Singular values below this share of the largest count as zero. By
                default, those that the rounding of the dtype could explain do.
        """
        given = [] if rcond is None else [real("rcond", rcond)]
        right = _operand(self._distributed(y))
        return to_numpy(call(_operand(self), "lstsq", right, *given))

    def pca(self, k: int) -> Pca:
        """The first ``k`` principal components of the rows."""
        found = call(_operand(self), "pca", whole("k", k))
        return Pca(
            to_numpy(found.mean()),
            to_numpy(found.components()),
            to_numpy(found.explainedVariance()),
            to_numpy(found.explainedVarianceRatio()),
            found,
        )
