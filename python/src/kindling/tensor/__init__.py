"""Arrays that are larger than one machine, with gradients and linear algebra."""

from kindling.tensor._autograd import grad, no_grad, value_and_grad
from kindling.tensor._linear_algebra import Pca, Qr, Svd
from kindling.tensor._optimizer import DistributedOptimizer, LbfgsResult, lbfgs
from kindling.tensor._reductions import Histogram, IndexedValues
from kindling.tensor._tensor import DistributedTensor

__all__ = [
    "DistributedOptimizer",
    "DistributedTensor",
    "Histogram",
    "IndexedValues",
    "LbfgsResult",
    "Pca",
    "Qr",
    "Svd",
    "grad",
    "lbfgs",
    "no_grad",
    "value_and_grad",
]
