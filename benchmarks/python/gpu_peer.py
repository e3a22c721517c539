"""Times eager PyTorch on the GPU bundle's workloads, and prints Kindling's speed as a ratio to it.

    python gpu_peer.py RESULTS

RESULTS holds the lines of JSON that the bundle's benchmarks printed. TF32 is off, so both sides
compute f32 in f32. PyTorch gets fused Adam, cuDNN's search for the best kernels, and channels last
under bf16. Unlike Kindling it never waits for a step's loss.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
WARM_UP_SECONDS = 0.5
RUN_SECONDS = 1.0

# A network, its features, its labels and its batch size.
Workload = tuple[Any, Any, Any, int]


def seconds_per_call(work: Callable[[], object], seconds: float) -> float:
    """The mean over a run of about so many seconds, after a first call and a warm-up."""

    def timed(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    timed(2)
    warm = timed(max(1, int(min(seconds, WARM_UP_SECONDS) / timed(3))))
    return timed(max(5, int(seconds / warm)))


def product_seconds(result: dict[str, Any]) -> float:
    """The best of seven short runs, as Kindling's benchmark takes it."""
    a = torch.rand(
        result["m"], result["k"], device="cuda", dtype=DTYPES[result["dtype"]]
    )
    b = torch.rand(
        result["k"], result["n"], device="cuda", dtype=DTYPES[result["dtype"]]
    )
    return min(seconds_per_call(lambda: a @ b, 0.02) for _ in range(7))


def mlp() -> Workload:
    layers = [
        nn.Linear(784, 512),
        nn.ReLU(),
        nn.Linear(512, 256),
        nn.ReLU(),
        nn.Linear(256, 10),
    ]
    return (
        nn.Sequential(*layers),
        torch.rand(60_000, 784),
        torch.randint(10, (60_000,)),
        256,
    )


def cnn() -> Workload:
    layers = []
    for channels, filters in (1, 32), (32, 64):
        layers += [
            nn.Conv2d(channels, filters, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
    layers += [nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)]
    return (
        nn.Sequential(*layers),
        torch.rand(60_000, 1, 28, 28),
        torch.randint(10, (60_000,)),
        128,
    )


class CausalModel(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(256, 128)
        self.positions = nn.Parameter(torch.randn(64, 128))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                128, 4, 512, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(2)
        )
        self.head = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 256))
        self.mask = nn.Transformer.generate_square_subsequent_mask(64)

    def forward(self, ids: Any) -> Any:
        x = self.tokens(ids) + self.positions
        for block in self.blocks:
            x = block(x, self.mask, is_causal=True)
        return self.head(x)


def transformer() -> Workload:
    tokens = torch.randint(256, (8192, 65))
    return CausalModel(), tokens[:, :-1], tokens[:, 1:], 32


def resnet() -> Workload:
    from torchvision.models import resnet18

    return resnet18(), torch.randn(1024, 3, 224, 224), torch.randint(1000, (1024,)), 256


def bert() -> Workload:
    from transformers import BertConfig, BertForSequenceClassification

    network = BertForSequenceClassification(BertConfig())
    return network, torch.randint(1, 30_522, (128, 128)), torch.randint(2, (128,)), 32


WORKLOADS = {each.__name__: each for each in (mlp, cnn, transformer, resnet, bert)}


def step_seconds(result: dict[str, Any]) -> float:
    mixed = result["precision"] == "bf16"
    with torch.device("cuda"):
        network, features, labels, batch = WORKLOADS[result["workload"]]()
        batches = torch.randint(
            len(features), (64, result.get("batch", batch))
        ).unbind()
    if mixed and features.dim() == 4:
        network.to(memory_format=torch.channels_last)
        features = features.to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.train().parameters(), 1e-3, fused=True)
    steps = 0

    def step() -> None:
        nonlocal steps
        steps += 1
        rows = batches[steps % len(batches)]
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            output = network(features[rows])
            logits = getattr(output, "logits", output)
            loss = nn.functional.cross_entropy(
                logits.flatten(0, -2), labels[rows].flatten()
            )
        loss.backward()
        optimizer.step()

    return seconds_per_call(step, RUN_SECONDS)


def compare(result: dict[str, Any]) -> None:
    if result["workload"] == "gemm":
        name = "gemm {dtype} {m} x {k} x {n}".format(**result)
        ours = 2e-9 * result["m"] * result["k"] * result["n"] / result["gflops"]
        theirs = product_seconds(result)
    elif result["workload"] in WORKLOADS:
        name = "{workload} {precision}".format(**result)
        ours = result["microseconds_per_step"] / 1e6
        theirs = step_seconds(result)
    else:
        return
    print(
        f"{name:32}{ours * 1e6:14.1f}{theirs * 1e6:14.1f}{theirs / ours:8.2f}",
        flush=True,
    )


def main() -> None:
    if not torch.cuda.is_available():
        print("PyTorch was not timed, as it sees no GPU")
        return
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    print(f"{'microseconds':32}{'Kindling':>14}{'PyTorch':>14}{'speed':>8}", flush=True)
    for line in Path(sys.argv[1]).read_text().splitlines():
        if line.startswith("{"):
            result = json.loads(line)
            try:
                compare(result)
            except (ImportError, torch.cuda.OutOfMemoryError) as error:
                print(f"{result['workload']} was not timed: {error}", flush=True)


if __name__ == "__main__":
    main()
