"""Fine-tunes pretrained models on Spark, and with the same recipe in PyTorch.

Usage: fine_tune.py NLTK_DATA [WORKLOAD...]

  text, images        accuracy and speed beside PyTorch
  lora                perplexity before and after a fit of adapters
  traffic             the bytes of a fit of adapters and of a full fit, on executor JVMs
  killed              fails unless fits that lose an executor JVM keep their bits
  memory, recomputed  a fit's peak memory, without and with recompute_activations

NLTK_DATA holds corpora/subjectivity, whose sentences are from film reviews and plots (Pang
and Lee, 2004). The images are the embedded digits, as PNG files. Each workload runs in a
process of its own, and prints a line of JSON. The driver's heap is 4 GB. Needs torch and
transformers, and pgrep for `killed`.
"""

import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kindling
import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from kindling import nn, optim, pretrained
from PIL import Image
from pyspark.sql import SparkSession

DIGITS = (
    Path(__file__).resolve().parents[2]
    / "spark-connector/src/main/resources/kindling/spark/cli/digits.csv"
)
BATCH, SHARDS, DECAY = 32, 2, 0.01
MINILM, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"

Rows = list[tuple[Any, int]]


def sentences() -> Rows:
    folder = Path(sys.argv[1]) / "corpora" / "subjectivity"
    rows = [
        (line, label)
        for label, name in enumerate(["plot.tok.gt9.5000", "quote.tok.gt9.5000"])
        for line in (folder / name).read_text("latin-1").strip().split("\n")
    ]
    random.Random(0).shuffle(rows)
    return rows


def on_spark(
    name: str, classes: int, train: Any, test: Any, rate: float, epochs: int
) -> dict[str, float]:
    net = pretrained.Pretrained.load(name).classifier(classes)
    trainer = kindling.Trainer(
        nn.Loss.cross_entropy(),
        optim.adam_w(rate, weight_decay=DECAY),
        schedule=optim.Schedule.cosine(),
        clip_norm=1,
        epochs=epochs,
        batch_size=BATCH,
        shards=SHARDS,
        metrics="accuracy",
        progress=False,
    )
    start = time.perf_counter()
    examples = trainer.fit(net, train).examples
    speed = examples / (time.perf_counter() - start)
    return {
        "accuracy": trainer.evaluate(net, test).metric("accuracy"),
        "examples/s": speed,
    }


def in_pytorch(
    model: Any,
    encode: Callable[[list[Any]], Any],
    train: Rows,
    test: Rows,
    rate: float,
    epochs: int,
) -> dict[str, float]:
    optimizer = torch.optim.AdamW(
        model.parameters(), rate, weight_decay=DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimizer, epochs * math.ceil(len(train) / BATCH)
    )

    def batches(rows: Rows) -> Any:
        for at in range(0, len(rows), BATCH):
            values, labels = zip(*rows[at : at + BATCH], strict=True)
            yield encode(list(values)), torch.tensor(labels)

    start = time.perf_counter()
    model.train()
    for epoch in range(epochs):
        for inputs, labels in batches(random.Random(epoch).sample(train, len(train))):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(**inputs).logits, labels).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
    speed = epochs * len(train) / (time.perf_counter() - start)
    model.eval()
    with torch.no_grad():
        right = sum(
            int((model(**x).logits.argmax(1) == y).sum()) for x, y in batches(test)
        )
    return {"accuracy": right / len(test), "examples/s": speed}


def text() -> dict[str, Any]:
    name, rows = MINILM, sentences()
    train, test = rows[:3200], rows[-2000:]
    frames = [
        spark.createDataFrame(part, "features string, label int")
        for part in (train, test)
    ]
    ours = on_spark(name, 2, frames[0], frames[1], 1e-4, 1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=2
    )

    def encode(texts: list[str]) -> Any:
        return tokenizer(texts, padding=True, return_tensors="pt")

    return {
        "kindling": ours,
        "pytorch": in_pytorch(model, encode, train, test, 1e-4, 1),
    }


def write_resnet(folder: str) -> None:
    """ResNet-18, with its processor set to 64 pixels."""
    for file in ("config.json", "model.safetensors", "preprocessor_config.json"):
        shutil.copy(hf_hub_download("microsoft/resnet-18", file), folder)
    settings = Path(folder) / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"size": 64}))


def write_digits(folder: str) -> dict[str, Rows]:
    parts: dict[str, Rows] = {"train": [], "test": []}
    for at, row in enumerate(np.loadtxt(DIGITS, np.uint8, delimiter=",", skiprows=1)):
        part = "test" if at % 3 == 0 else "train"
        path = Path(folder, part, f"label={row[64]}", f"{at}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(15 * row[:64].reshape(8, 8)).save(path)
        parts[part].append((path, int(row[64])))
    return parts


def image_frame(folder: str) -> Any:
    files = spark.read.format("binaryFile").load(folder)
    return files.withColumnRenamed("content", "features")


def images() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        write_resnet(folder)
        parts = write_digits(folder)
        frames = [image_frame(f"{folder}/{part}") for part in parts]
        ours = on_spark(folder, 10, frames[0], frames[1], 3e-4, 3)
        processor = transformers.AutoImageProcessor.from_pretrained(
            folder, use_fast=False
        )
        model = transformers.AutoModelForImageClassification.from_pretrained(
            folder, num_labels=10, ignore_mismatched_sizes=True
        )

        def encode(paths: list[Path]) -> Any:
            return processor(
                [Image.open(path).convert("RGB") for path in paths], return_tensors="pt"
            )

        return {
            "kindling": ours,
            "pytorch": in_pytorch(
                model, encode, parts["train"], parts["test"], 3e-4, 3
            ),
        }


def reviews(rows: slice) -> Any:
    lines = [(line,) for line, label in sentences() if label == 1]
    return spark.createDataFrame(lines[rows], "features string")


def next_token_trainer(**options: Any) -> kindling.Trainer:
    return kindling.Trainer(
        nn.Loss.next_token(),
        optim.adam_w(1e-3),
        batch_size=8,
        shards=SHARDS,
        progress=False,
        **options,
    )


def lora() -> dict[str, Any]:
    train, test = reviews(slice(256)), reviews(slice(-100, None))
    net = pretrained.add_lora(pretrained.Pretrained.load(GPT2).language_model())
    trainer = next_token_trainer()
    before = math.exp(trainer.evaluate(net, test).loss)
    history = trainer.fit(net, train)
    return {
        "perplexity": [before, math.exp(trainer.evaluate(net, test).loss)],
        "examples/s": history.examples / history.elapsed,
    }


def traffic() -> dict[str, Any]:
    """Each step of a full fit sends the same, so three of them stand for the whole fit."""

    def sent(net: nn.Network, **options: Any) -> list[int]:
        timings: list[Any] = []
        next_token_trainer(
            on_step=lambda step: timings.append(step.timing), **options
        ).fit(net, reviews(slice(1600)))
        return [each.weight_bytes + each.gradient_bytes for each in timings]

    model = pretrained.Pretrained.load(GPT2)
    adapters = sent(pretrained.add_lora(model.language_model()))
    full = sent(model.language_model(), max_steps=3)
    if len(set(full)) > 1:
        sys.exit(f"the steps of the full fit sent different amounts: {full}")
    return {
        "steps": len(adapters),
        "bytes": sum(adapters),
        "in the first step": adapters[0],
        "in a later step": sorted(set(adapters[1:])),
        "in a full fit's step": full[0],
        "share": sum(adapters) / (len(adapters) * full[0]),
    }


def executors() -> list[int]:
    """The process ids of this session's executors, which are children of its driver."""
    parent = str(spark.sparkContext._gateway.proc.pid)  # type: ignore[union-attr]
    found = subprocess.check_output(["pgrep", "-P", parent, "-f", "ExecutorBackend"])
    return [int(pid) for pid in found.split()]


def survives(model: pretrained.Pretrained, classes: int, train: Any) -> dict[str, Any]:
    """Fits twice. The second fit loses an executor during its fourth step."""
    victims: list[int] = []

    def kill(step: Any) -> None:
        if step.number == 3:
            victims.append(min(executors()))
            delay = step.timing.compute / 2
            threading.Timer(delay, os.kill, (victims[0], signal.SIGKILL)).start()

    def weights(**options: Any) -> dict[str, bytes]:
        net = model.classifier(classes)
        kindling.Trainer(
            nn.Loss.cross_entropy(),
            optim.adam_w(1e-4, weight_decay=DECAY),
            clip_norm=1,
            max_steps=10,
            batch_size=BATCH,
            shards=SHARDS,
            progress=False,
            **options,
        ).fit(net, train)
        return {name: value.tobytes() for name, value in net.state_dict().items()}

    start = model.classifier(classes).state_dict()
    calm, disturbed = weights(), weights(on_step=kill)
    if victims[0] in executors():
        sys.exit("the executor outlived the fit")
    if differing := [name for name in calm if calm[name] != disturbed[name]]:
        sys.exit(f"the loss of an executor changed {differing}")
    return {
        "tensors with the same bits": len(calm),
        "that the fit changed": sum(
            calm[name] != start[name].tobytes() for name in calm
        ),
    }


def killed() -> dict[str, Any]:
    texts = spark.createDataFrame(sentences()[:320], "features string, label int")
    with tempfile.TemporaryDirectory() as folder:
        write_resnet(folder)
        write_digits(folder)
        resnet = pretrained.Pretrained.load(folder)
        return {
            "MiniLM": survives(pretrained.Pretrained.load(MINILM), 2, texts),
            "ResNet-18": survives(
                resnet.augmented(),
                10,
                image_frame(f"{folder}/test"),
            ),
        }


def memory(recompute: bool = False) -> dict[str, Any]:
    """Two steps of MiniLM, each on one shard of 8 texts that are cut to 256 tokens."""
    lines = [line for line, _ in sentences()]
    rows = [(" ".join(lines[20 * at : 20 * at + 20]), at % 2) for at in range(16)]
    history = kindling.Trainer(
        nn.Loss.cross_entropy(),
        optim.adam_w(1e-4),
        batch_size=8,
        shards=1,
        recompute_activations=recompute,
        progress=False,
    ).fit(
        pretrained.Pretrained.load(MINILM).classifier(2),
        spark.createDataFrame(rows, "features string, label int"),
    )
    jvm: Any = spark._jvm
    stats = jvm.kindling.tensor.MemoryStats.of(jvm.kindling.Device.CPU)
    return {
        "peak bytes": stats.peakBytes(),
        "cut rows": history.cut_rows,
        "loss": history.epoch_losses[0],
    }


def recomputed() -> dict[str, Any]:
    return memory(recompute=True)


WORKLOADS: dict[str, Callable[[], dict[str, Any]]] = {
    each.__name__: each
    for each in (text, images, lora, traffic, killed, memory, recomputed)
}
chosen = sys.argv[2:] or list(WORKLOADS)
if len(sys.argv) < 2 or not set(chosen) <= set(WORKLOADS):
    sys.exit(__doc__)
if len(chosen) > 1:
    for each in chosen:
        subprocess.run([sys.executable, __file__, sys.argv[1], each], check=True)
    sys.exit()

on_jvms = chosen[0] in ("traffic", "killed")
builder = (
    SparkSession.builder.master("local-cluster[2,1,3072]" if on_jvms else "local[2]")
    .config("spark.ui.enabled", False)
    .config("spark.driver.memory", "4g")
    .config("spark.executor.memory", "3g")
    # A fit that began with one executor would send less.
    .config("spark.cores.max", 2)
    .config("spark.scheduler.minRegisteredResourcesRatio", 1)
)
spark = kindling.configure(builder).getOrCreate()
torch.manual_seed(0)
print(json.dumps({"workload": chosen[0], **WORKLOADS[chosen[0]]()}), flush=True)
spark.stop()
