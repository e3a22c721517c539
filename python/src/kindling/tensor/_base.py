"""What every group of a distributed tensor's operations builds on."""

from __future__ import annotations

import math
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kindling._bridge import arrays, jvm
from kindling._bridge.calls import call
from kindling.errors import DataException

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from typing_extensions import Self

RECORDING = ContextVar("recording", default=True)
"""False inside ``no_grad``. Java's own switch belongs to a thread of the JVM."""


def java_tensor_class() -> Any:
    jvm.refuse_remote("DistributedTensor", "keep the values in a DataFrame")
    return jvm.java_class("kindling.spark.tensor.DistributedTensor")


class Base:
    shape: tuple[int, ...]
    """The size of each axis."""

    dtype: np.dtype[Any]
    """The type of the elements."""

    spark: SparkSession
    """The session whose executors compute this tensor."""

    def __init__(self, spark: SparkSession, java_tensor: Any) -> None:
        if not hasattr(java_tensor, "_target_id"):
            raise TypeError("make one with DistributedTensor.of(spark, array)")
        self.spark = spark
        self._java_obj = java_tensor if RECORDING.get() else java_tensor.detach()
        self.shape = tuple(java_tensor.shape())
        self.dtype = arrays.numpy_dtype(java_tensor.dtype())

    def _apply(self, method: str, *arguments: Any) -> Self:
        """A lazy operation of Java's."""
        plain = [x._java_obj if isinstance(x, Base) else x for x in arguments]
        return type(self)(self.spark, getattr(self._java_obj, method)(*plain))

    def _distributed(self, value: Any, dtype: DTypeLike | None = None) -> Self:
        """An array or a number as a distributed tensor of this one's session."""
        if isinstance(value, type(self)):
            return value if dtype is None else value._cast(dtype)
        local = arrays.to_tensor(_local(value, dtype))
        session, blocks = self._java_obj.sparkSession(), jvm.longs("blocks", ())
        return type(self)(self.spark, java_tensor_class().of(session, local, blocks))

    def _operand(self, value: Any, dtype: DTypeLike | None = None) -> Any:
        """For Java's overloads: a distributed tensor, or else a local one."""
        if isinstance(value, Base):
            return value if dtype is None else value._cast(dtype)
        return arrays.to_tensor(_local(value, dtype))

    def _cast(self, dtype: DTypeLike) -> Self:
        same = self.dtype == dtype
        return self if same else self._apply("to", arrays.java_dtype(dtype))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def numpy(self) -> NDArray[Any]:
        """Computes the values, and brings them to the driver as one array."""
        return arrays.to_numpy(call(self._java_obj, "collect"))


def _local(value: Any, dtype: DTypeLike | None) -> NDArray[Any]:
    if hasattr(value, "sparkSession"):
        raise DataException("make a tensor of a frame with DistributedTensor.of_column")
    # NumPy refuses a Python number that the dtype cannot hold, where a cast would wrap.
    plain = value if isinstance(value, int) else arrays.as_array(value)
    return np.asarray(plain, dtype)
