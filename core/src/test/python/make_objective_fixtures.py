"""Asks PyTorch for each loss with its gradient, and for 20 steps of each optimizer and schedule.

Usage: python make_objective_fixtures.py

Needs PyTorch (conda-forge's pytorch-cpu). The tests find each case by its name.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import optim
from torch.nn import functional as F
from torch.optim import lr_scheduler as lr

RESOURCES = Path(__file__).resolve().parents[1] / "resources/kindling"
STEPS = 20
PLATEAU = [5, 4, 4, 3.99, 4.1, 3, 3, 3, 3, 3, 3, 2, 2.5, 2.5, 2.5, 2.5, 2.5, 2.5, 2.5]


def normal(*shape: int) -> Any:
    """Eighths, which every floating dtype holds exactly."""
    return (torch.randn(shape) * 16).round() / 8


def stored(x: Any) -> dict[str, Any]:
    return {"shape": list(x.shape), "values": x.flatten().tolist()}


def last_axis(loss: Callable[..., Any], **options: Any) -> Callable[[Any, Any], Any]:
    """PyTorch has the classes on the second axis."""

    def apply(x: Any, y: Any) -> Any:
        soft = y.dim() == x.dim()
        return loss(x.movedim(-1, 1), y.movedim(-1, 1) if soft else y, **options)

    return apply


def in_batch(x: Any, ids: Any, temperature: float = 1, unit: bool = False) -> Any:
    queries, items = (F.normalize(t) if unit else t for t in x.chunk(2, 1))
    logits = queries @ items.T / temperature
    if ids.numel():
        same = (ids[:, None] == ids) & ~torch.eye(len(x), dtype=torch.bool)
        logits = logits.masked_fill(same, -torch.inf)
    return F.cross_entropy(logits, torch.arange(len(x)))


def losses() -> dict[str, Any]:
    x, y, sequence = normal(4, 3), normal(4, 3), normal(3, 4, 3)
    y[0] = x[0] + torch.tensor([0, 1, -0.5])
    labels, gaps = torch.tensor([2, 0, 1, 2]), torch.tensor([2, -100, 1, 0])
    padded = torch.tensor([[1, 2, 1, 2], [2, 0, 0, 0], [0, 0, 0, 0]])
    shares = torch.tensor([[2, 1, 1], [0, 4, 0], [1, 0, 3], [0.5, 1.5, 2]]) / 4
    edges = torch.tensor([[0, 0, 1], [1, 1, 0.25], [0.5, 0.875, 0.125], [0, 1, 0.75]])
    far = torch.cat([x[:3], torch.tensor([[0, 200, -200]])])
    weight = torch.tensor([0.5, 2, 1.25])
    logs = x.log_softmax(1)
    entropy = partial(last_axis, F.cross_entropy)
    logistic = F.binary_cross_entropy_with_logits
    kl = partial(F.kl_div, reduction="batchmean")
    towers, ids = normal(5, 4), torch.tensor([7, 2**40, 7, 2**40 + 1, 7])
    cases = {
        "mse": (F.mse_loss, x, y),
        "l1": (F.l1_loss, x, y),
        "huber": (F.huber_loss, x, y),
        "huber delta": (partial(F.huber_loss, delta=0.5), x, y),
        "entropy": (entropy(), far, labels),
        "entropy gaps": (entropy(), x, gaps),
        "entropy weights": (entropy(weight=weight), x, gaps),
        "entropy smoothing": (entropy(label_smoothing=0.2), x, gaps),
        "entropy sequence": (entropy(), sequence, padded),
        "entropy padded": (entropy(ignore_index=0), sequence, padded),
        "entropy everything": (
            entropy(weight=weight, label_smoothing=0.2, ignore_index=0),
            sequence,
            padded,
        ),
        "entropy soft": (entropy(), x, shares),
        "entropy soft everything": (
            entropy(weight=weight, label_smoothing=0.2),
            sequence,
            shares.expand(3, 4, 3),
        ),
        "nll": (F.nll_loss, logs, gaps),
        "nll everything": (
            last_axis(F.nll_loss, weight=weight, ignore_index=0),
            sequence,
            padded,
        ),
        "binary": (F.binary_cross_entropy, x.sigmoid(), shares),
        "binary edges": (F.binary_cross_entropy, edges, shares),
        "logits": (logistic, far, shares),
        "logits weight": (partial(logistic, pos_weight=torch.tensor(3.0)), x, shares),
        "logits weights": (partial(logistic, pos_weight=weight), far, shares),
        "kl": (kl, logs, shares),
        "kl logs": (partial(kl, log_target=True), logs, y.log_softmax(1)),
        "towers": (in_batch, towers, torch.zeros(5, 0)),
        "towers everything": (
            partial(in_batch, temperature=0.2, unit=True),
            towers,
            ids,
        ),
    }
    answers = {}
    for name, (loss, given, target) in cases.items():
        output = given.clone().requires_grad_()
        value = loss(output, target)
        value.backward()
        answers[name] = {
            "output": stored(output),
            "target": stored(target),
            "value": value.item(),
            "gradient": output.grad.flatten().tolist(),
        }
    return answers


def trained(make: Callable[..., Any], cycle: bool) -> list[float]:
    """Two parameters, of which the second has no gradient in every third step."""
    both = [torch.tensor([1, -2, 0.5]), torch.tensor([0.25, 3])]
    optimizer = make(both)
    rates = [group["lr"] for group in optimizer.param_groups]
    moves = not isinstance(optimizer, optim.Adagrad)
    schedule = (
        lr.OneCycleLR(optimizer, rates, STEPS, cycle_momentum=moves) if cycle else None
    )
    for step in range(STEPS):
        for weight in both:
            weight.grad = weight / 2 + (step + torch.arange(len(weight))).double().sin()
        if step % 3 == 0:
            both[1].grad = None
        optimizer.step()
        if schedule and step + 1 < STEPS:
            schedule.step()
    return torch.cat(both).tolist()


def optimizers() -> dict[str, Any]:
    sgd, adam = partial(optim.SGD, lr=0.1), partial(optim.Adam, lr=0.1)
    adam_w, rms = partial(optim.AdamW, lr=0.1), partial(optim.RMSprop, lr=0.01)
    cases: dict[str, Callable[..., Any]] = {
        "sgd": sgd,
        "sgd decay": partial(sgd, weight_decay=0.1, dampening=0.5),
        "sgd momentum": partial(sgd, momentum=0.9),
        "sgd dampening": partial(sgd, momentum=0.8, dampening=0.3, weight_decay=0.1),
        "sgd nesterov": partial(sgd, momentum=0.8, nesterov=True, weight_decay=0.1),
        "adam": adam,
        "adam everything": partial(adam, betas=(0.8, 0.9), eps=1e-3, weight_decay=0.1),
        "adamW": adam_w,
        "adamW groups": lambda both: adam_w(
            [{"params": both[:1]}, {"params": both[1:], "lr": 0.3, "weight_decay": 0}],
            weight_decay=0.2,
        ),
        "rmsProp": rms,
        "rmsProp momentum": partial(rms, momentum=0.8),
        "rmsProp centered": partial(rms, centered=True),
        "rmsProp everything": partial(
            rms, alpha=0.9, eps=1e-3, momentum=0.8, centered=True, weight_decay=0.1
        ),
        "adagrad": partial(optim.Adagrad, lr=0.1),
        "adagrad everything": partial(
            optim.Adagrad, lr=0.1, eps=1e-3, weight_decay=0.1
        ),
    }
    return {
        name: {"steady": trained(make, False), "cycled": trained(make, True)}
        for name, make in cases.items()
    }


def sparse_tables() -> dict[str, Any]:
    """A table of 12 rows after six batches of four rows, each of which sums two vectors."""
    cases: dict[str, Callable[..., Any]] = {
        "sgd": partial(optim.SGD, lr=0.1),
        "adam": partial(optim.SparseAdam, lr=0.1),
        "adam everything": partial(
            optim.SparseAdam, lr=0.1, betas=(0.8, 0.9), eps=1e-2
        ),
        "adagrad": partial(optim.Adagrad, lr=0.1),
    }
    ids = (torch.arange(48) ** 2 // 7 % 11).reshape(6, 4, 2)
    labels = torch.arange(48.0).sin().reshape(6, 4, 2)
    answers = {}
    for name, make in cases.items():
        table = torch.nn.Embedding.from_pretrained(
            torch.arange(24.0).cos().reshape(12, 2), freeze=False, sparse=True
        )
        optimizer = make(list(table.parameters()))
        for x, y in zip(ids, labels, strict=True):
            optimizer.zero_grad()
            F.mse_loss(table(x).sum(1), y).backward()
            optimizer.step()
        answers[name] = {"table": table.weight.flatten().tolist()}
    return answers


def schedules() -> dict[str, Any]:
    def warm(optimizer: Any) -> Any:
        rise = lr.LinearLR(optimizer, 1 / 5, 1, 4)
        fall = lr.CosineAnnealingLR(optimizer, STEPS - 4)
        return lr.SequentialLR(optimizer, [rise, fall], [4])

    cases: dict[str, Callable[[Any], Any]] = {
        "constant": lambda o: lr.ConstantLR(o, 1),
        "step": lambda o: lr.StepLR(o, 6, 0.5),
        "exponential": lambda o: lr.ExponentialLR(o, 0.9),
        "linear": lambda o: lr.LinearLR(o, 1, 0.1, STEPS),
        "linear short": lambda o: lr.LinearLR(o, 0.25, 1, 5),
        "cosine": lambda o: lr.CosineAnnealingLR(o, STEPS),
        "cosine floor": lambda o: lr.CosineAnnealingLR(o, STEPS, 0.1),
        "warm cosine": warm,
        "oneCycle": lambda o: lr.OneCycleLR(o, 1, STEPS),
        "oneCycle everything": lambda o: lr.OneCycleLR(
            o,
            1,
            STEPS,
            pct_start=0.42,
            anneal_strategy="linear",
            base_momentum=0.5,
            max_momentum=0.7,
            div_factor=10,
            final_div_factor=5,
        ),
        "oneCycle rate": lambda o: lr.OneCycleLR(o, 1, STEPS, cycle_momentum=False),
        "plateau": lambda o: lr.ReduceLROnPlateau(o, patience=2),
        "plateau everything": lambda o: lr.ReduceLROnPlateau(
            o, factor=0.5, patience=1, threshold=0.01, cooldown=2, min_lr=0.1
        ),
    }
    answers = {}
    for name, make in cases.items():
        optimizer = optim.SGD([torch.zeros(1)], lr=1)
        schedule = make(optimizer)
        rates, momenta = [], []
        for step in range(STEPS):
            rates.append(optimizer.param_groups[0]["lr"])
            momenta.append(optimizer.param_groups[0]["momentum"])
            optimizer.step()
            if step + 1 < STEPS:
                schedule.step(*([PLATEAU[step]] if "plateau" in name else []))
        answers[name] = {"rates": rates, "momenta": momenta}
    return answers | {"losses": PLATEAU}


def write(path: str, cases: dict[str, Any]) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items())
    (RESOURCES / path).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    write("nn/losses.json", losses())
    write("optim/optimizers.json", optimizers())
    write("optim/schedules.json", schedules())
    write("train/sparse-tables.json", sparse_tables())
