"""Times and sizes a step on a sparse table: python sparse_tables.py [speed] [traffic] [large]

The network is a table of width 32 and a linear layer, trained by Adam in batches of 512 ids.
Needs torch, and 12 GB of memory.
"""

import gc
import json
import statistics
import subprocess
import sys
import time
from typing import Any

import kindling
import numpy as np
import torch
from kindling import nn, optim
from pyspark.sql import SparkSession

BATCH, WIDTH, STEPS, TURNS = 512, 32, 3000, 3


def fit(rows: int, data: Any, steps: int, optimizer: Any = None) -> list[Any]:
    """The steps after the first third."""
    gc.collect()  # Py4J holds the last table until then.
    seen: list[Any] = []
    network = nn.Network.of(
        0, nn.embedding(rows, WIDTH, sparse=True), nn.linear(WIDTH, 1)
    )
    kindling.Trainer(
        nn.Loss.mse(),
        optimizer or optim.adam(1e-2),
        batch_size=BATCH,
        max_steps=steps,
        progress=False,
        on_step=seen.append,
    ).fit(network, *data)
    return seen[steps // 3 :]


def frame(rows: int, count: int) -> list[Any]:
    ids = spark.range(count).selectExpr(f"pmod(xxhash64(id), {rows}) features")
    return [ids.selectExpr("features", "float(features % 2) label")]


def arrays(rows: int) -> list[Any]:
    ids = np.random.default_rng(0).integers(0, rows, BATCH * STEPS)
    return [ids, (ids % 2).astype(np.float32)]


def microseconds(steps: list[Any]) -> float:
    return float(1e6 * statistics.mean(step.timing.total for step in steps))


def peer(rows: int, threads: int) -> float:
    torch.set_num_threads(threads)
    table, head = (
        torch.nn.Embedding(rows, WIDTH, sparse=True),
        torch.nn.Linear(WIDTH, 1),
    )
    optimizers = [
        torch.optim.SparseAdam(list(table.parameters()), 1e-2),
        torch.optim.Adam(head.parameters(), 1e-2, fused=True),
    ]
    ids, labels = (torch.from_numpy(x).view(STEPS, BATCH) for x in arrays(rows))
    for step in range(STEPS):
        if step == STEPS // 3:
            start = time.perf_counter()
        torch.nn.functional.mse_loss(
            head(table(ids[step]))[:, 0], labels[step]
        ).backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    return 1e6 * (time.perf_counter() - start) / (STEPS - STEPS // 3)


def speed() -> dict[str, Any]:
    figures = {}
    for rows in (50_000, 5_000_000):
        turns = [
            {
                "local": microseconds(fit(rows, arrays(rows), STEPS)),
                "Spark": microseconds(fit(rows, frame(rows, BATCH * STEPS), STEPS)),
                "PyTorch, 1 thread": peer(rows, 1),
                "PyTorch, 2 threads": peer(rows, 2),
            }
            for _ in range(TURNS)
        ]
        figures[f"microseconds on {rows} rows"] = {
            side: round(statistics.median(turn[side] for turn in turns))
            for side in turns[0]
        }
    return figures


def sizes(steps: list[Any]) -> dict[str, Any]:
    return {
        "microseconds": round(microseconds(steps)),
        "most bytes": max(
            s.timing.weight_bytes + s.timing.gradient_bytes for s in steps
        ),
        "loss": statistics.mean(step.loss for step in steps[-20:]),
    }


def traffic() -> dict[str, Any]:
    return sizes(fit(5_000_000, frame(5_000_000, BATCH * STEPS), STEPS))


def large() -> dict[str, Any]:
    """Each id comes five times, so the loss falls well below the labels' variance of 0.25."""
    data = frame(20_000_000, BATCH * STEPS // 5)
    return sizes(fit(20_000_000, data, STEPS, optim.adagrad(0.1, row_wise=True)))


WORKLOADS = {each.__name__: each for each in (speed, traffic, large)}
chosen = sys.argv[1:] or list(WORKLOADS)
if not set(chosen) <= set(WORKLOADS):
    sys.exit(__doc__)
if len(chosen) > 1:
    for each in chosen:
        subprocess.run([sys.executable, __file__, each], check=True)
    sys.exit()

master = "local[2]" if chosen == ["speed"] else "local-cluster[2,1,1024]"
builder = (
    SparkSession.builder.master(master)
    .config("spark.ui.enabled", False)
    .config("spark.driver.memory", "8g")
    .config("spark.executor.memory", "1g")
)
spark = kindling.configure(builder).getOrCreate()
print(json.dumps({"workload": chosen[0], **WORKLOADS[chosen[0]]()}), flush=True)
spark.stop()
