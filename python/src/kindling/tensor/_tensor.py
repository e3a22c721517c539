"""Makes distributed tensors, keeps them, and turns them into arrays and frames."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from kindling._bridge import arrays, jvm
from kindling._bridge.calls import call
from kindling._bridge.jvm import Sizes, java_class, longs, whole
from kindling.errors import ShapeException
from kindling.tensor._autograd import Differentiable
from kindling.tensor._base import java_tensor_class
from kindling.tensor._elementwise import Elementwise, sample
from kindling.tensor._linear_algebra import LinearAlgebra
from kindling.tensor._numpy_functions import FUNCTIONS
from kindling.tensor._reductions import Reductions
from kindling.tensor._shapes import Shapes, unpacked

if TYPE_CHECKING:
    from pyspark import StorageLevel
    from pyspark.sql import DataFrame, SparkSession

    from kindling.nn import Network


def _java_session(spark: SparkSession) -> Any:
    java_tensor_class()
    if not hasattr(spark, "_jsparkSession"):
        raise TypeError(f"the first argument must be a SparkSession, not {type(spark)}")
    return spark._jsparkSession


def _made(
    spark: SparkSession,
    dtype: DTypeLike,
    block_shape: Sizes | None,
    make: Callable[[Any], Any],
) -> DistributedTensor:
    factory = java_tensor_class().on(_java_session(spark), arrays.java_dtype(dtype))
    if block_shape is not None:
        factory = factory.blockShape(longs("block_shape", block_shape))
    return DistributedTensor(spark, make(factory))


def _shape(shape: tuple[Sizes, ...]) -> Any:
    return longs("shape", unpacked("shape", shape))


def _rng(seed: int) -> Any:
    return java_class("kindling.tensor.Rng").of(whole("the seed", seed))


class DistributedTensor(Elementwise, Reductions, Shapes, Differentiable, LinearAlgebra):
    """An array cut into blocks, which Spark's executors hold.

    It takes NumPy's operators and indexing, with arrays and numbers on either side. It
    is lazy: an operation checks shapes at once, and work begins when :meth:`numpy`,
    :meth:`item`, :meth:`save` or a frame asks for the values. Only an optimizer changes
    a tensor's values.

    Where ``block_shape`` is not given, a block is up to 7.5 MiB of whole rows.
    """

    @staticmethod
    def of(
        spark: SparkSession, array: ArrayLike, block_shape: Sizes = ()
    ) -> DistributedTensor:
        """Distributes a copy of an array."""
        session, blocks = _java_session(spark), longs("block_shape", block_shape)
        local = arrays.to_tensor(array)
        return DistributedTensor(spark, java_tensor_class().of(session, local, blocks))

    @staticmethod
    def of_column(
        frame: DataFrame, column: str, order_column: str | None = None
    ) -> DistributedTensor:
        """A row for each of the frame's, from numbers, vectors or nested arrays.

        The rows are in the frame's order, or else sorted by ``order_column``.
        """
        names = [column] if order_column is None else [column, order_column]
        made = call(java_tensor_class(), "ofColumn", frame._jdf, *names)
        return DistributedTensor(frame.sparkSession, made)

    @staticmethod
    def load(spark: SparkSession, folder: str | os.PathLike[str]) -> DistributedTensor:
        """Opens what :meth:`save` wrote."""
        session = _java_session(spark)
        loaded = call(java_tensor_class(), "load", session, os.fspath(folder))
        return DistributedTensor(spark, loaded)

    @staticmethod
    def load_npy(
        spark: SparkSession, file: str | os.PathLike[str], block_shape: Sizes = ()
    ) -> DistributedTensor:
        """Opens a file of ``numpy.save``, of any size. Tasks read their own blocks."""
        session, blocks = _java_session(spark), longs("block_shape", block_shape)
        loaded = call(java_tensor_class(), "loadNpy", session, os.fspath(file), blocks)
        return DistributedTensor(spark, loaded)

    @staticmethod
    def load_zarr(
        spark: SparkSession, folder: str | os.PathLike[str]
    ) -> DistributedTensor:
        """Opens an array in Zarr's version 3. Each block is made of whole chunks."""
        session = _java_session(spark)
        loaded = call(java_tensor_class(), "loadZarr", session, os.fspath(folder))
        return DistributedTensor(spark, loaded)

    @staticmethod
    def zeros(
        spark: SparkSession,
        *shape: Sizes,
        dtype: DTypeLike = np.float32,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """Zero everywhere."""
        return _made(spark, dtype, block_shape, lambda on: on.zeros(_shape(shape)))

    @staticmethod
    def ones(
        spark: SparkSession,
        *shape: Sizes,
        dtype: DTypeLike = np.float32,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """One everywhere."""
        return _made(spark, dtype, block_shape, lambda on: on.ones(_shape(shape)))

    @staticmethod
    def full(
        spark: SparkSession,
        shape: Sizes,
        value: float,
        *,
        dtype: DTypeLike = np.float32,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """One value everywhere."""
        number = np.asarray(value).item() + 0
        return _made(
            spark, dtype, block_shape, lambda on: on.full(longs("shape", shape), number)
        )

    @staticmethod
    def arange(
        spark: SparkSession,
        *bounds: int,
        dtype: DTypeLike = np.int64,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """The numbers of Python's ``range`` with these arguments."""
        numbers = range(*bounds)
        ends = numbers.start, numbers.stop, numbers.step
        return _made(spark, dtype, block_shape, lambda on: on.arange(*ends))

    @staticmethod
    def eye(
        spark: SparkSession,
        rows: int,
        columns: int | None = None,
        *,
        dtype: DTypeLike = np.float32,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """Ones on the diagonal, and zeros elsewhere."""
        shape = jvm.sizes("a size", [rows, rows if columns is None else columns])
        return _made(spark, dtype, block_shape, lambda on: on.eye(*shape))

    @staticmethod
    def rand(
        spark: SparkSession,
        seed: int,
        *shape: Sizes,
        dtype: DTypeLike = np.float32,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """Uniform from 0 to 1. The values follow the seed, and not the blocks."""
        return _made(
            spark, dtype, block_shape, lambda on: on.rand(_rng(seed), _shape(shape))
        )

    @staticmethod
    def randn(
        spark: SparkSession,
        seed: int,
        *shape: Sizes,
        dtype: DTypeLike = np.float32,
        block_shape: Sizes | None = None,
    ) -> DistributedTensor:
        """As :meth:`rand`, with standard normal values."""
        return _made(
            spark, dtype, block_shape, lambda on: on.randn(_rng(seed), _shape(shape))
        )

    @staticmethod
    def cat(tensors: Sequence[Any], dim: int = 0) -> DistributedTensor:
        """Joins tensors along an axis that they have. Some may be local arrays."""
        return _joined("cat", tensors, dim)

    @staticmethod
    def stack(tensors: Sequence[Any], dim: int = 0) -> DistributedTensor:
        """Joins tensors of one shape along a new axis."""
        return _joined("stack", tensors, dim)

    @staticmethod
    def einsum(equation: str, *operands: Any) -> DistributedTensor:
        """A sum of products in NumPy's notation. Some operands may be local arrays."""
        spark, parts = _alike("einsum", operands)
        given = jvm.java_array("kindling.spark.tensor.DistributedTensor", parts)
        return DistributedTensor(spark, java_tensor_class().einsum(equation, given))

    @property
    def block_shape(self) -> tuple[int, ...]:
        """The shape of every block but the last along an axis."""
        return tuple(self._java_obj.blockShape())

    @property
    def device(self) -> str:
        """Where operations on this tensor compute."""
        return str(self._java_obj.device().toString())

    def to(self, target: DTypeLike) -> DistributedTensor:
        """The values in a dtype, or for the device of a name such as ``"cuda"``."""
        if isinstance(target, str) and target.lower().startswith(("cpu", "cuda")):
            return self._apply("to", jvm.java_device(target))
        return self._apply("to", arrays.java_dtype(target))

    def astype(self, dtype: DTypeLike) -> DistributedTensor:
        """The values in another dtype."""
        return self._apply("to", arrays.java_dtype(dtype))

    def predict(self, network: Network) -> DistributedTensor:
        """A network's output for each row, with the weights that it has now."""
        return self._apply("predict", network._java_obj)

    def cache(self) -> DistributedTensor:
        """A tensor that keeps its blocks once they are computed."""
        return self._apply("cache")

    def persist(self, level: StorageLevel) -> DistributedTensor:
        """As :meth:`cache`, at one of Spark's storage levels."""
        context = self.spark.sparkContext
        return self._apply("persist", context._getJavaStorageLevel(level))

    def unpersist(self) -> None:
        """Drops the blocks that this tensor keeps. It stays usable."""
        self._java_obj.unpersist()

    def checkpoint(self) -> DistributedTensor:
        """Computes this tensor into the context's checkpoint folder, and returns it."""
        call(self._java_obj, "checkpoint")
        return self

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the blocks into a folder that the driver and the executors share."""
        call(self._java_obj, "save", os.fspath(folder))

    def save_npy(self, file: str | os.PathLike[str]) -> None:
        """Writes one new file for ``numpy.load``, which appears whole or not at all."""
        call(self._java_obj, "saveNpy", os.fspath(file))

    def save_zarr(
        self, folder: str | os.PathLike[str], compression: str | None = "zstd"
    ) -> None:
        """Writes a new Zarr array, with a chunk for each block.

        ``compression`` is ``"zstd"``, ``"gzip"`` or ``None``.
        """
        if compression not in ("zstd", "gzip", None):
            raise ValueError(
                f"compression must be 'zstd', 'gzip' or None, not {compression!r}"
            )
        choices = java_class("kindling.spark.tensor.ZarrCompression")
        chosen = choices.valueOf((compression or "none").upper())
        call(self._java_obj, "saveZarr", os.fspath(folder), chosen)

    def to_frame(self, index_column: str = "row", column: str = "values") -> DataFrame:
        """A frame of each row's number and its values: a number, or nested arrays."""
        return self._frame(call(self._java_obj, "toFrame", index_column, column))

    def to_vector_frame(
        self, index_column: str = "row", column: str = "features"
    ) -> DataFrame:
        """The same for a matrix, with each row as a vector of MLlib's."""
        return self._frame(call(self._java_obj, "toVectorFrame", index_column, column))

    def _frame(self, java_frame: Any) -> DataFrame:
        from pyspark.sql import DataFrame

        return DataFrame(java_frame, self.spark)

    def item(self) -> Any:
        """Computes a tensor of one element, as a Python number."""
        if self.size != 1:
            raise ShapeException(
                f"a tensor of shape {self.shape} is not one value; "
                "reduce it, as with any() or all(), or call numpy()"
            )
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __array_function__(
        self, function: Any, types: Any, arguments: Any, keywords: Any
    ) -> Any:
        if function not in FUNCTIONS:
            raise TypeError(
                f"numpy.{function.__name__} does not take a DistributedTensor; "
                "bring its values to the driver with numpy() first"
            )
        return FUNCTIONS[function](*arguments, **keywords)

    def __repr__(self) -> str:
        return (
            f"DistributedTensor(shape={self.shape}, dtype={self.dtype}, "
            f"block_shape={self.block_shape})"
        )

    def _repr_html_(self) -> str:
        display = java_class("kindling.spark.display.SparkDisplay")
        return str(display.blocks(self._java_obj).html())

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a DistributedTensor cannot be pickled; use save, to_frame or numpy"
        )


def _alike(method: str, tensors: Sequence[Any]) -> tuple[SparkSession, list[Any]]:
    """Java's tensors, all distributed and of NumPy's common dtype."""
    first = next((x for x in tensors if isinstance(x, DistributedTensor)), None)
    if first is None:
        raise ShapeException(f"{method}: needs at least one distributed tensor")
    dtype = np.result_type(*map(sample, tensors))
    return first.spark, [first._distributed(x, dtype)._java_obj for x in tensors]


def _joined(method: str, tensors: Sequence[Any], dim: int) -> DistributedTensor:
    spark, parts = _alike(method, tensors)
    joined = getattr(java_tensor_class(), method)(parts, whole("dim", dim))
    return DistributedTensor(spark, joined)
