"""The data, the sizes and the PyTorch modules that Kindling's side and its peers share."""

import gzip
import io
import json
import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

CORES = 2
MINILM, RESNET_50 = "sentence-transformers/all-MiniLM-L6-v2", "microsoft/resnet-50"
VOCABULARY, CONTEXT, WIDTH = 256, 64, 128
LONGEST_SENTENCE, LONGEST_TEXT = 128, 256


@dataclass(frozen=True)
class Fit:
    batch: int
    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.0


FITS = {
    "mlp": Fit(256, 4 * 235),
    "cnn": Fit(128, 2 * 469),
    "transformer": Fit(32, 2 * 256),
    "fine-tune": Fit(32, 36, 1e-4, 0.01),
    "resnet": Fit(64, 15),
    "mobilenet": Fit(64, 75),
    "lstm": Fit(32, 450),
}


def arrays(workload: str) -> tuple[Any, Any]:
    """The inputs and the labels of a fit that takes numbers."""
    rng = np.random.default_rng(0)
    if workload == "transformer":
        tokens = rng.integers(0, VOCABULARY, (8192, CONTEXT + 1))
        return tokens[:, :-1], tokens[:, 1:]
    if workload in ("mlp", "cnn"):
        pixels = fashion_mnist("images-idx3", 16).reshape(-1, 784)
        labels = fashion_mnist("labels-idx1", 8)
        return pixels / np.float32(255), labels.astype(np.int64)
    shape = (2048, 50, 64) if workload == "lstm" else (256, 3, 128, 128)
    return rng.standard_normal(shape, np.float32), rng.integers(0, 10, shape[0])


def fashion_mnist(name: str, header: int) -> Any:
    folder = os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
    with gzip.open(Path(folder, f"train-{name}-ubyte.gz")) as file:
        return np.frombuffer(file.read(), np.uint8, offset=header)


def corpus(name: str) -> Path:
    return Path(os.environ["NLTK_DATA"], "corpora", name)


def sentences() -> list[tuple[str, int]]:
    """Sentences from film plots and reviews, as Pang and Lee (2004) labelled them."""
    rows = [
        (line, label)
        for label, name in enumerate(["plot.tok.gt9.5000", "quote.tok.gt9.5000"])
        for line in (corpus("subjectivity") / name).read_text("latin-1").splitlines()
    ]
    random.Random(0).shuffle(rows)
    return rows


def texts() -> list[str]:
    """The first 8 to 220 words of 1,000 of Pang and Lee's film reviews."""
    rng = random.Random(0)
    files = rng.sample(sorted(corpus("movie_reviews").glob("*/*.txt")), 1000)
    return [" ".join(each.read_text().split()[: rng.randint(8, 220)]) for each in files]


def images() -> list[bytes]:
    """256 JPEG files of 224 x 224, whose colours are three of Fashion-MNIST's images."""
    from PIL import Image

    files = []
    for planes in fashion_mnist("images-idx3", 16).reshape(-1, 3, 28, 28)[:256]:
        file = io.BytesIO()
        Image.fromarray(planes.transpose(1, 2, 0)).resize((224, 224)).save(file, "JPEG")
        files.append(file.getvalue())
    return files


def vision_module(workload: str) -> Any:
    from torchvision import models

    build = models.resnet18 if workload == "resnet" else models.mobilenet_v3_small
    return build(num_classes=10)


def flop(workload: str) -> float:
    """Of an example's products as they are written: no Winograd, and no padding."""
    if workload in ("fine-tune", "embed"):
        from transformers import AutoTokenizer

        trains = workload == "fine-tune"
        rows = [text for text, _ in sentences()] if trains else texts()
        longest = LONGEST_SENTENCE if trains else LONGEST_TEXT
        encoded = AutoTokenizer.from_pretrained(MINILM)(
            rows, truncation=True, max_length=longest
        )
        tokens = np.array([len(ids) for ids in encoded.input_ids])
        forward = 6 * tokens * (12 * 384**2 + 2 * 384 * tokens)
        return float(2 * (3 if trains else 1) * forward.mean())
    if workload == "score-images":
        return 2 * 4.087e9
    # A forward pass's multiply-adds, and those on the input, which needs no gradient.
    whole, first = {
        "mlp": (535_040, 401_408),
        "cnn": (4_241_152, 225_792),
        "transformer": (29_360_128, 0),
        "resnet": (592_188_416, 38_535_168),
        "mobilenet": (18_834_432, 1_769_472),
        "lstm": (16_386_560, 3_276_800),
    }[workload]
    return 2.0 * (3 * whole - first)


def rate_after_first_third(seconds: Sequence[float], examples: Sequence[int]) -> float:
    """From the time at which each step ended, and its number of examples."""
    first = len(seconds) // 3
    return sum(examples[first:]) / (seconds[-1] - seconds[first - 1])


def rate_of_second_and_third_pass(run: Callable[[], int]) -> float:
    """The same for scoring. A pass returns how many rows it scored."""
    run()
    start = perf_counter()
    return (run() + run()) / (perf_counter() - start)


def embedding_rate(encoder: Callable[[dict[str, Any]], Any]) -> float:
    """Of a peer that gives each token's vector, on batches of 32 texts of like length."""
    from transformers import AutoTokenizer

    tokenizer, rows = AutoTokenizer.from_pretrained(MINILM), texts()

    def run() -> int:
        encoded = tokenizer(rows, truncation=True, max_length=LONGEST_TEXT).input_ids
        encoded.sort(key=len)
        vectors = []
        for at in range(0, len(rows), 32):
            batch = tokenizer.pad(
                {"input_ids": encoded[at : at + 32]}, return_tensors="np"
            )
            batch["token_type_ids"] = np.zeros_like(batch["input_ids"])
            sums = batch["attention_mask"][:, None].astype(np.float32) @ encoder(
                dict(batch)
            )
            vectors += list(sums / np.linalg.norm(sums, axis=2, keepdims=True))
        return len(vectors)

    return rate_of_second_and_third_pass(run)


def report(**figures: float) -> None:
    print(json.dumps(figures), flush=True)
