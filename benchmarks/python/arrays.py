"""Times distributed tensors beside Dask array and MLlib, on two cores.

Each side has its input in memory, and the sides take turns. Dask's time is that of its
better chunk size. Prints a line of JSON for each workload: all, or those named.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

# Dask runs two tasks at once, so each gets one thread of OpenBLAS.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import kindling
import numpy as np
from kindling import DistributedTensor
from pyspark.ml.feature import PCA
from pyspark.sql import SparkSession

RUNS = 5
CHUNK_BYTES = (16 << 20, 128 << 20)

dask, da = import_module("dask"), import_module("dask.array")
dask.config.set(scheduler="threads", num_workers=2)
builder = SparkSession.builder.master("local[2]").config("spark.driver.memory", "8g")
spark = kindling.configure(builder.config("spark.ui.enabled", False)).getOrCreate()

Sides = dict[str, Callable[[], Any]]


def cached(rows: int, columns: int, **options: Any) -> DistributedTensor:
    x = DistributedTensor.rand(spark, 0, rows, columns, **options).cache()
    x.sum().item()
    return x


def beside_dask(
    rows: int, columns: int, ours: Callable[[Any], Any], theirs: Callable[[Any], Any]
) -> Sides:
    x = cached(rows, columns)
    sides: Sides = {"kindling": lambda: ours(x)}
    for size in CHUNK_BYTES:
        chunks = (size // (4 * columns), columns)
        made = da.random.default_rng(0).random(
            (rows, columns), np.float32, chunks=chunks
        )
        chunked = made.persist()
        sides[f"dask_{size >> 20}_mib"] = lambda y=chunked: dask.compute(theirs(y))  # type: ignore[misc]
    return sides


def standardize() -> Sides:
    def largest(x: Any) -> Any:
        return np.max((x - x.mean(0)) / x.std(0))

    return beside_dask(4_000_000, 256, lambda x: largest(x).item(), largest)


def gram() -> Sides:
    return beside_dask(4_000_000, 256, lambda x: (x.T @ x).numpy(), lambda x: x.T @ x)


def qr() -> Sides:
    def theirs(x: Any) -> Any:
        q, r = da.linalg.qr(x)
        return q.sum(), r

    return beside_dask(2_000_000, 64, lambda x: x.qr().q.sum().item(), theirs)


def randomized_svd() -> Sides:
    def ours(x: Any) -> Any:
        u, _, vh = x.randomized_svd(10, iterations=2)
        return u.sum().item(), vh.numpy()

    def theirs(x: Any) -> Any:
        u, s, vh = da.linalg.svd_compressed(x, 10, n_power_iter=2, seed=0)
        return u.sum(), s, vh

    return beside_dask(250_000, 2_000, ours, theirs)


def pca() -> Sides:
    x = cached(500_000, 256, dtype=np.float64)
    frame = x.to_vector_frame().cache()
    frame.count()
    return {
        "kindling": lambda: x.pca(10),
        "mllib": lambda: PCA(k=10, inputCol="features").fit(frame),
    }


def product() -> Sides:
    x = cached(4096, 4096, dtype=np.float64, block_shape=(1024, 1024))
    matrix = x._java_obj.toBlockMatrix().cache()
    matrix.blocks().count()
    return {
        "kindling": lambda: (x @ x)._java_obj.blocks().count(),
        "mllib": lambda: matrix.multiply(matrix).blocks().count(),
    }


def report(workload: Callable[[], Sides]) -> None:
    sides = workload()
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(RUNS):
        for name, side in sides.items():
            start = time.perf_counter()
            side()
            seconds[name].append(round(time.perf_counter() - start, 2))
    ours, *peers = map(statistics.median, seconds.values())
    ratio = round(min(peers) / ours, 2)
    print(json.dumps({"workload": workload.__name__, **seconds, "ratio": ratio}))
    spark.catalog.clearCache()
    for rdd in spark.sparkContext._jsc.getPersistentRDDs().values():
        rdd.unpersist(True)


for each in (standardize, gram, qr, randomized_svd, pca, product):
    if each.__name__ in sys.argv[1:] or len(sys.argv) == 1:
        report(each)
