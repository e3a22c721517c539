"""Kindling's side of a workload, from PySpark and with no optional JVM flag.

Usage: with_kindling.py WORKLOAD. Prints a line of JSON.
"""

import sys
import tempfile
from typing import Any

import kindling
import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
import workloads
from kindling import nn, optim, pretrained
from kindling.spark.ml import Embedder
from pyspark.sql import SparkSession
from workloads import CONTEXT, CORES, FITS, VOCABULARY, WIDTH


class TimedTrainer(kindling.Trainer):
    """Keeps the steps in the JVM, since a fit would wait for a listener in Python."""

    def _java(self) -> Any:
        jvm: Any = spark._jvm
        self.steps = jvm.java.util.stream.Stream.builder()
        return super()._java().onStep(self.steps)


def network(workload: str) -> nn.Network:
    if workload == "fine-tune":
        longest = workloads.LONGEST_SENTENCE
        return pretrained.Pretrained.load(
            workloads.MINILM, max_length=longest
        ).classifier(2)
    if workload in ("resnet", "mobilenet"):
        import torch

        module = workloads.vision_module(workload)
        return nn.Network.from_torch(module, torch.randn(4, 3, 128, 128))
    block = nn.transformer_block(WIDTH, 4, 4 * WIDTH, True)
    layers = {
        "mlp": [
            *(nn.linear(784, 512), nn.relu()),
            *(nn.linear(512, 256), nn.relu()),
            nn.linear(256, 10),
        ],
        "cnn": [
            nn.reshape(1, 28, 28),
            *(nn.conv2d(1, 32, 3, padding=1), nn.relu(), nn.max_pool2d(2)),
            *(nn.conv2d(32, 64, 3, padding=1), nn.relu(), nn.max_pool2d(2)),
            *(nn.flatten(), nn.linear(3136, 128), nn.relu(), nn.linear(128, 10)),
        ],
        "transformer": [
            *(nn.embedding(VOCABULARY, WIDTH), nn.positions(CONTEXT, WIDTH)),
            *(block, block, nn.layer_norm(WIDTH), nn.linear(WIDTH, VOCABULARY)),
        ],
        "lstm": [
            nn.reshape(50, 64),
            *(nn.lstm(64, 256, last_state=True), nn.linear(256, 10)),
        ],
    }
    return nn.Network.of(0, *layers[workload])


def column(values: Any) -> Any:
    if values.ndim == 1:
        return pa.array(values)
    starts = np.arange(0, values.size + 1, values[0].size)
    return pa.ListArray.from_arrays(starts, values.ravel())


def training_frame(workload: str, folder: str) -> Any:
    if workload == "fine-tune":
        return spark.createDataFrame(
            workloads.sentences(), "features string, label int"
        )
    x, y = workloads.arrays(workload)
    table = pa.table({"features": column(x), "label": column(y)})
    pq.write_table(table, f"{folder}/rows.parquet", row_group_size=len(x) // 8)
    return spark.read.parquet(folder)


def train(workload: str) -> float:
    fit = FITS[workload]
    trainer = TimedTrainer(
        nn.Loss.cross_entropy(),
        optim.adam_w(fit.learning_rate, weight_decay=fit.weight_decay),
        batch_size=fit.batch,
        max_steps=fit.steps,
        progress=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        trainer.fit(network(workload), training_frame(workload, folder))
    steps = list(trainer.steps.build().toArray())
    return workloads.rate_after_first_third(
        [step.elapsed().toNanos() / 1e9 for step in steps],
        [step.examples() for step in steps],
    )


def score(workload: str) -> float:
    if workload == "embed":
        name, rows, kind = workloads.MINILM, list[Any](workloads.texts()), "string"
    else:
        name, rows, kind = workloads.RESNET_50, workloads.images(), "binary"
    frame = spark.createDataFrame([(row,) for row in rows], f"input {kind}").cache()
    scored = Embedder(pretrained=name, inputCol="input", outputCol="output").transform(
        frame
    )
    return workloads.rate_of_second_and_third_pass(
        lambda: len(scored.select("output").collect())
    )


builder = SparkSession.builder.master(f"local[{CORES}]").config(
    "spark.ui.enabled", False
)
spark = kindling.configure(builder).getOrCreate()
chosen = sys.argv[1]
workloads.report(rate=train(chosen) if chosen in FITS else score(chosen))
spark.stop()
