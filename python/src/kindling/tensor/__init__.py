"""Arrays that are larger than one machine."""

from kindling.tensor._reductions import Histogram, IndexedValues
from kindling.tensor._tensor import DistributedTensor

__all__ = ["DistributedTensor", "Histogram", "IndexedValues"]
