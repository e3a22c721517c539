"""PyTorch's side of a workload.

Usage: with_pytorch.py WORKLOAD [PROCESSES]. Prints a line of JSON. One process has a thread for
each core; several train with DistributedDataParallel, on a thread each.
"""

import itertools
import os
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import torch
import workloads
from torch import distributed, nn
from torch.nn import functional
from workloads import CONTEXT, CORES, FITS, VOCABULARY, WIDTH


class LanguageModel(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.randn(CONTEXT, WIDTH))
        block = nn.TransformerEncoderLayer(
            WIDTH, 4, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerEncoder(block, 2, nn.LayerNorm(WIDTH), False)
        self.head = nn.Linear(WIDTH, VOCABULARY)
        self.mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)

    def forward(self, ids: Any) -> Any:
        embedded = self.tokens(ids) + self.positions
        return self.head(self.blocks(embedded, self.mask, is_causal=True))


class SequenceClassifier(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(64, 256, batch_first=True)
        self.head = nn.Linear(256, 10)

    def forward(self, x: Any) -> Any:
        return self.head(self.lstm(x)[1][0][0])


def module(workload: str) -> Any:
    if workload == "fine-tune":
        from transformers import AutoModelForSequenceClassification as Classifier

        return Classifier.from_pretrained(workloads.MINILM, num_labels=2).train()
    if workload == "transformer":
        return LanguageModel()
    if workload == "lstm":
        return SequenceClassifier()
    if workload == "mlp":
        return nn.Sequential(
            *(nn.Linear(784, 512), nn.ReLU()),
            *(nn.Linear(512, 256), nn.ReLU()),
            nn.Linear(256, 10),
        )
    if workload != "cnn":
        return workloads.vision_module(workload).to(memory_format=torch.channels_last)
    return nn.Sequential(
        nn.Unflatten(1, (1, 28, 28)),
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)),
    ).to(memory_format=torch.channels_last)


def forward_pass(workload: str, model: Any) -> tuple[Callable[[Any], Any], Any]:
    """What gives the logits for some row numbers, and the labels of all rows."""
    if workload == "fine-tune":
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(workloads.MINILM)
        texts, labels = zip(*workloads.sentences(), strict=True)
        options = {"padding": True, "truncation": True, "return_tensors": "pt"}

        def logits(rows: Any) -> Any:
            batch = [texts[row] for row in rows]
            longest = workloads.LONGEST_SENTENCE
            return model(**tokenizer(batch, max_length=longest, **options)).logits

        return logits, torch.tensor(labels)
    x, y = map(torch.from_numpy, workloads.arrays(workload))
    if x.dim() == 4:
        x = x.contiguous(memory_format=torch.channels_last)
    return lambda rows: model(x[rows]), y


def batches(rows: int, size: int) -> Iterator[Any]:
    while True:
        yield from torch.randperm(rows).split(size)


def train(rank: int, workload: str, processes: int, folder: str) -> None:
    torch.set_num_threads(CORES // processes)
    torch.manual_seed(0)
    fit, model = FITS[workload], module(workload)
    if processes > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        distributed.init_process_group(
            "gloo", f"file://{folder}/ranks", rank=rank, world_size=processes
        )
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    optimizer = torch.optim.AdamW(
        model.parameters(), fit.learning_rate, weight_decay=fit.weight_decay, fused=True
    )
    logits, labels = forward_pass(workload, model)
    seconds, examples = [], []
    for rows in itertools.islice(batches(len(labels), fit.batch), fit.steps):
        own = rows.chunk(processes)[rank]
        optimizer.zero_grad()
        functional.cross_entropy(
            logits(own).flatten(0, -2), labels[own].flatten()
        ).backward()
        optimizer.step()
        seconds.append(time.perf_counter())
        examples.append(len(rows))
    if rank == 0:
        workloads.report(rate=workloads.rate_after_first_third(seconds, examples))
    if processes > 1:
        distributed.destroy_process_group()


def embed() -> None:
    from transformers import AutoModel

    torch.set_num_threads(CORES)
    model = AutoModel.from_pretrained(workloads.MINILM)
    with torch.inference_mode():
        rate = workloads.embedding_rate(
            lambda batch: model(
                **{name: torch.from_numpy(ids) for name, ids in batch.items()}
            ).last_hidden_state.numpy()
        )
    workloads.report(rate=rate)


def kernels() -> None:
    """The microseconds of each operation of `bin/kindling bench kernels`, timed as it is."""
    torch.set_num_threads(1)
    x, y, row = torch.randn(1024, 1024), torch.randn(1024, 1024), torch.randn(1024)
    images, filters = torch.randn(64, 32, 14, 14), torch.randn(64, 32, 3, 3)
    operations: dict[str, Callable[[], Any]] = {
        "add": lambda: x + y,
        "add_row": lambda: x + row,
        "exp": x.exp,
        "tanh": x.tanh,
        "gelu": lambda: functional.gelu(x),
        "sum": x.sum,
        "sum_dim0": lambda: x.sum(0),
        "softmax": lambda: x.softmax(1),
        "layer_norm": lambda: functional.layer_norm(x, [1024], row, row),
        "transpose_copy": lambda: x.t().contiguous(),
        "sort": lambda: x.sort(1),
        "conv2d": lambda: functional.conv2d(images, filters, padding=1),
    }
    times = {}
    for name, operation in operations.items():
        calls, seconds = timeit.Timer(operation).autorange()
        calls = max(1, round(calls * 0.05 / seconds))
        times[name] = (
            1e6 * min(timeit.repeat(operation, number=calls, repeat=7)) / calls
        )
    workloads.report(**times)


if __name__ == "__main__":
    chosen, count = sys.argv[1], int((sys.argv[2:] or ["1"])[0])
    with tempfile.TemporaryDirectory() as scratch:
        if chosen not in FITS:
            {"embed": embed, "kernels": kernels}[chosen]()
        elif count == 1:
            train(0, chosen, 1, scratch)
        else:
            torch.multiprocessing.spawn(train, (chosen, count, scratch), count)
