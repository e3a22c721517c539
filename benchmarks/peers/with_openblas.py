"""Prints OpenBLAS's FLOP/s for a 1024 x 1024 x 1024 product in f32, as a line of JSON."""

import sys
import timeit

import numpy as np
import workloads
from threadpoolctl import threadpool_info, threadpool_limits

if not any(pool["internal_api"] == "openblas" for pool in threadpool_info()):
    sys.exit(
        "this NumPy does not use OpenBLAS; give --openblas a Python whose NumPy does"
    )
x, y = np.random.default_rng(0).standard_normal((2, 1024, 1024), np.float32)
with threadpool_limits(workloads.CORES):
    seconds = min(timeit.repeat(lambda: x @ y, number=4, repeat=30)) / 4
workloads.report(rate=2 * 1024**3 / seconds)
