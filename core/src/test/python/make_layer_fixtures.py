"""Writes what PyTorch computes for each case of LayerCases.java.

    python core/src/test/python/make_layer_fixtures.py

Inputs and weights are f32, and results are computed from them in f64. A case has results for
training only where they differ from those for scoring, and none where they are random.
"""

from itertools import pairwise
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

TARGET = Path(__file__).parents[1] / "resources/kindling/nn/layers.safetensors"
ROWS, STEPS = 3, 5
LENGTH = torch.tensor([2, 5, 1])
BEYOND = torch.arange(STEPS) >= LENGTH[:, None]
PADDING = torch.tensor([[0, 1, 0, 0, 1], [0, 0, 0, 0, 0], [0, 0, 1, 1, 0]]).bool()
FUTURE = torch.ones(STEPS, STEPS).triu(1).bool()
LINE, IMAGE, SEQUENCE = (4, 7), (4, 5, 4), (STEPS, 4)
VOLUME = (2, 3, 3, 4)
SPREAD = torch.arange(-4.5, 7).reshape(ROWS, 4)


class PiecewiseLinear(nn.Module):
    KNOTS = ([-2, -0.5, 0.25, 2], [0, 1], [0.5])

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(3, 3, 2))
        self.slope = nn.Parameter(torch.empty(3, 2))

    def forward(self, x):
        parts = []
        for feature, knots in enumerate(self.KNOTS):
            number = x[:, feature, None]
            part = number / (1 + (number / 3) ** 2).sqrt() * self.slope[feature]
            for at, (low, high) in enumerate(pairwise(knots)):
                share = ((number - low) / (high - low)).clamp(0, 1)
                share = 1 - share if low + high < 0 else share
                part = part + share * self.weight[feature, at]
            parts.append(part)
        return torch.cat(parts, 1)


class CrossNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(3, 4, 4))
        self.bias = nn.Parameter(torch.empty(3, 4))

    def forward(self, first):
        x = first
        for weight, bias in zip(self.weight, self.bias, strict=True):
            x = first * (x @ weight.T + bias) + x
        return x


def dots(_, x):
    fields = x.reshape(ROWS, -1, 3).unbind(1)
    pairs = [(a * b).sum(1) for i, a in enumerate(fields) for b in fields[:i]]
    return torch.stack(pairs, 1)


class BatchEnsemble(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.empty(3, 4))
        self.weight = nn.Parameter(torch.empty(3, 2, 5))
        self.bias = nn.Parameter(torch.empty(3, 2))
        self.body = nn.Linear(4, 5)

    def forward(self, x):
        members = zip(self.scale, self.weight, self.bias, strict=True)
        return torch.stack([self.body(x * s) @ w.T + b for s, w, b in members]).mean(0)


def recurrent(lengths=False, last=False):
    def run(module, x):
        if lengths:
            x = pack_padded_sequence(x, LENGTH, batch_first=True, enforce_sorted=False)
        out, state = module(x)
        if last:
            state = state[0] if isinstance(state, tuple) else state
            return torch.cat(list(state[-2 if module.bidirectional else -1 :]), 1)
        return pad_packed_sequence(out, batch_first=True)[0] if lengths else out

    return run


def attending(causal=False, padding=None):
    def run(module, x):
        mask = FUTURE if causal else None
        if isinstance(module, nn.MultiheadAttention):
            out = module(x, x, x, key_padding_mask=padding, attn_mask=mask)[0]
        else:
            out = module(x, mask, padding)
        return out if padding is None else out.masked_fill(padding[..., None], 0)

    return run


def block(**options):
    return nn.TransformerEncoderLayer(
        4, 2, 6, activation="gelu", batch_first=True, norm_first=True, **options
    )


def hashed(module, ids):
    def signed(value):
        return (value + 2**63) % 2**64 - 2**63

    def row(value):
        a = signed(value * 0x9E3779B97F4A7C15)
        return (
            signed((a + (a >> 32)) * 0xBF58476D1CE4E5B9) >> 32
        ) % module.num_embeddings

    return module(ids.clone().apply_(row))


def function(run, shape):
    return nn.Identity(), shape, lambda _, x: run(x)


def cases():
    """For each name: a module, its input or the shape of a row, and optionally how to call it."""
    ids = torch.tensor([[0, 5, 2, 2], [1, 2, 4, 0], [3, 3, 3, 2]])
    wide = torch.tensor(
        [[0, 1, -1, 2], [2**63 - 1, -(2**63), 2**53 + 1, 2**53], [7, 7, 2**32, 9]]
    )
    first = {"batch_first": True}
    both = {"batch_first": True, "bidirectional": True}
    return {
        "linear": (nn.Linear(4, 3), SEQUENCE),
        "conv1d": (nn.Conv1d(4, 2, 3, 2, 1), LINE),
        "conv1dDepthwise": (nn.Conv1d(4, 4, 2, dilation=2, groups=4, bias=False), LINE),
        "conv2d": (nn.Conv2d(4, 2, 3, padding=1), IMAGE),
        "conv2dGrouped": (
            nn.Conv2d(4, 2, (3, 2), (2, 1), (1, 0), groups=2, bias=False),
            IMAGE,
        ),
        "maxPool1d": (nn.MaxPool1d(2, 1, dilation=2), LINE),
        "maxPool2d": (nn.MaxPool2d(3, 2, 1), IMAGE),
        "avgPool1d": (nn.AvgPool1d(3, 2, 1), LINE),
        "avgPool2d": (nn.AvgPool2d((3, 2), padding=1, count_include_pad=False), IMAGE),
        "conv3d": (nn.Conv3d(2, 4, (2, 1, 2), (1, 2, 1), 1, groups=2), VOLUME),
        "convTranspose1d": (nn.ConvTranspose1d(4, 2, 3, bias=False), LINE),
        "convTranspose2d": (nn.ConvTranspose2d(4, 2, 3, 2, 1, (1, 0), 2), IMAGE),
        "convTranspose3d": (nn.ConvTranspose3d(2, 1, 2, (2, 1, 1)), VOLUME),
        "maxPool3d": (nn.MaxPool3d(2, ceil_mode=True), VOLUME),
        "avgPool3d": (nn.AvgPool3d(2, (1, 2, 2), ceil_mode=True), VOLUME),
        "adaptiveAvgPool1d": (nn.AdaptiveAvgPool1d(3), LINE),
        "adaptiveAvgPool2d": (nn.AdaptiveAvgPool2d((3, 2)), IMAGE),
        "adaptiveAvgPool3d": (nn.AdaptiveAvgPool3d(2), VOLUME),
        "adaptiveMaxPool1d": (nn.AdaptiveMaxPool1d(3), LINE),
        "adaptiveMaxPool2d": (nn.AdaptiveMaxPool2d((3, 2)), IMAGE),
        "adaptiveMaxPool3d": (nn.AdaptiveMaxPool3d(2), VOLUME),
        "upsample": (nn.Upsample(scale_factor=1.5, mode="nearest-exact"), LINE),
        "upsampleBilinear": (
            nn.Upsample((3, 6), mode="bilinear", align_corners=True),
            IMAGE,
        ),
        "globalAvgPool": (nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), IMAGE),
        "globalMaxPool": (nn.Sequential(nn.AdaptiveMaxPool1d(1), nn.Flatten()), LINE),
        "batchNormRows": (nn.BatchNorm1d(4), (4,)),
        "batchNormImages": (nn.BatchNorm2d(4, 1e-3, 0.3), IMAGE),
        "batchNormPlain": (nn.BatchNorm3d(2, affine=False), (2, 2, 1, 3)),
        "layerNorm": (nn.LayerNorm(4), SEQUENCE),
        "layerNormUnbiased": (nn.LayerNorm(SEQUENCE, 1e-2, bias=False), SEQUENCE),
        "layerNormPlain": (nn.LayerNorm(4, elementwise_affine=False), (4,)),
        "rmsNorm": (nn.RMSNorm(4), SEQUENCE),
        "rmsNormPlain": (
            nn.RMSNorm(SEQUENCE, 1e-2, elementwise_affine=False),
            SEQUENCE,
        ),
        "groupNorm": (nn.GroupNorm(2, 4), LINE),
        "groupNormPlain": (nn.GroupNorm(1, 4, 1e-2, affine=False), (4,)),
        "dropoutRandom": (nn.Dropout(0.5), (4,)),
        "identity": (nn.Identity(), (4,)),
        "relu": (nn.ReLU(), (4,)),
        "leakyRelu": (nn.LeakyReLU(), (4,)),
        "relu6": (nn.ReLU6(), SPREAD),
        "hardswish": (nn.Hardswish(), SPREAD),
        # The slope of nn.Hardsigmoid is an f32 sixth even in f64.
        "hardsigmoid": function(lambda x: (x + 3).clamp(0, 6) / 6, SPREAD),
        "mish": (nn.Mish(), (4,)),
        "elu": (nn.ELU(0.5), (4,)),
        "prelu": (nn.PReLU(4), LINE),
        "preluShared": (nn.PReLU(), (4,)),
        "sigmoid": (nn.Sigmoid(), (4,)),
        "tanh": (nn.Tanh(), (4,)),
        "silu": (nn.SiLU(), (4,)),
        "gelu": (nn.GELU(), (4,)),
        "geluTanh": (nn.GELU("tanh"), (4,)),
        "softplus": (nn.Softplus(2, 1), (4,)),
        "softmax": (nn.Softmax(1), (3, 2)),
        "logSoftmax": (nn.LogSoftmax(-1), (3, 2)),
        "flatten": (nn.Flatten(), (3, 2)),
        "reshape": (nn.Unflatten(1, (3, -1)), (6,)),
        "transpose": function(lambda x: x.transpose(1, -1), (3, 2)),
        "embedding": (nn.Embedding(6, 3), ids),
        "embeddingPadded": (nn.Embedding(6, 3, padding_idx=2), ids),
        "hashedEmbedding": (nn.Embedding(13, 2), wide, hashed),
        "embeddingBag": (nn.EmbeddingBag(6, 3), ids),
        "embeddingBagPadded": (nn.EmbeddingBag(6, 3, padding_idx=2), ids),
        "embeddingBagSum": (nn.EmbeddingBag(6, 3, mode="sum", padding_idx=2), ids),
        "idDropoutRandom": (nn.Sequential(nn.Identity(), nn.Embedding(6, 3)), ids),
        "piecewiseLinear": (PiecewiseLinear(), (3,)),
        "normalize": (
            nn.Identity(),
            (2, 4),
            lambda _, x: nn.functional.normalize(x, dim=-1),
        ),
        "dotProduct": (nn.Identity(), (6,), dots),
        "dotProducts": (nn.Identity(), (4, 3), dots),
        "factorizationMachine": (
            nn.Identity(),
            (12,),
            lambda m, x: dots(m, x).sum(1, keepdim=True),
        ),
        "crossNetwork": (CrossNetwork(), (4,)),
        "batchEnsembleRandom": (BatchEnsemble(), (4,)),
        "positions": (nn.Embedding(7, 4), SEQUENCE, lambda m, x: x + m.weight[:STEPS]),
        "rnn": (nn.RNN(4, 3, **first), SEQUENCE, recurrent()),
        "rnnRelu": (nn.RNN(4, 3, 2, "relu", **both), SEQUENCE, recurrent(lengths=True)),
        "lstm": (nn.LSTM(4, 3, **first), SEQUENCE, recurrent()),
        "lstmLast": (nn.LSTM(4, 2, bias=False, **both), SEQUENCE, recurrent(last=True)),
        "lstmPadded": (nn.LSTM(4, 2, 2, **both), SEQUENCE, recurrent(lengths=True)),
        "lstmPaddedLast": (
            nn.LSTM(4, 2, **first),
            SEQUENCE,
            recurrent(lengths=True, last=True),
        ),
        "lstmRandom": (nn.LSTM(4, 2, 2, dropout=0.3, **first), SEQUENCE, recurrent()),
        "gru": (nn.GRU(4, 3, bias=False, **first), SEQUENCE, recurrent()),
        "gruPadded": (nn.GRU(4, 2, **both), SEQUENCE, recurrent(lengths=True)),
        "gruPaddedLast": (
            nn.GRU(4, 2, 2, **both),
            SEQUENCE,
            recurrent(lengths=True, last=True),
        ),
        "attention": (nn.MultiheadAttention(4, 2, **first), SEQUENCE, attending()),
        "attentionCausal": (
            nn.MultiheadAttention(4, 1, bias=False, **first),
            SEQUENCE,
            attending(causal=True),
        ),
        "attentionPadded": (
            nn.MultiheadAttention(4, 2, **first),
            SEQUENCE,
            attending(padding=BEYOND),
        ),
        "attentionMasked": (
            nn.MultiheadAttention(4, 2, **first),
            SEQUENCE,
            attending(causal=True, padding=PADDING),
        ),
        "attentionRandom": (
            nn.MultiheadAttention(4, 2, 0.3, **first),
            SEQUENCE,
            attending(),
        ),
        "block": (block(dropout=0), SEQUENCE, attending(causal=True)),
        "blockPadded": (
            block(dropout=0, bias=False, layer_norm_eps=1e-2),
            SEQUENCE,
            attending(padding=BEYOND),
        ),
        "blockMaskedRandom": (block(dropout=0.3), SEQUENCE, attending(padding=PADDING)),
        "meanOverTime": function(lambda x: x.mean(1), SEQUENCE),
        "meanOverTimePadded": function(
            lambda x: torch.stack(
                [row[:n].mean(0) for row, n in zip(x, LENGTH, strict=True)]
            ),
            SEQUENCE,
        ),
        "lastStep": function(lambda x: x[:, -1], SEQUENCE),
        "lastStepPadded": function(
            lambda x: x[torch.arange(ROWS), LENGTH - 1], SEQUENCE
        ),
        "residual": function(lambda x: x + x.tanh(), (4,)),
    }


def state(module):
    return {
        k: v.clone() for k, v in module.state_dict().items() if v.is_floating_point()
    }


def results(module, run, features, upstream):
    x = features
    inputs = dict(module.named_parameters())
    if x.is_floating_point():
        x = inputs["features"] = x.double().requires_grad_()
    out = run(module, x)
    gradients = torch.autograd.grad(out, list(inputs.values()), upstream.double())
    found = {"output": out} | {
        f"by/{k}": g for k, g in zip(inputs, gradients, strict=True)
    }
    if module.training:
        found |= {
            f"next/{k}": v for k, v in state(module).items() if k.startswith("running")
        }
    return found


def record(name, module, features, run=lambda module, x: module(x)):
    torch.manual_seed(sum(name.encode()))
    if isinstance(features, tuple):
        features = torch.randn(ROWS, *features)
    with torch.no_grad():
        for key, value in module.state_dict().items():
            if value.is_floating_point():
                value.uniform_(0.5 if key == "running_var" else -1, 1)
    tensors = {"features": features} | {
        f"weights/{k}": v for k, v in state(module).items()
    }
    upstream = tensors["upstream"] = torch.randn(run(module.eval(), features).shape)
    scoring = results(module.double(), run, features, upstream)
    tensors |= {f"scoring/{k}": v for k, v in scoring.items()}
    if not name.endswith("Random"):
        training = results(module.train(), run, features, upstream)
        if not torch.allclose(training["output"], scoring["output"], 0, 1e-13):
            tensors |= {f"training/{k}": v for k, v in training.items()}
    return {f"{name}/{k}": v.detach().contiguous().clone() for k, v in tensors.items()}


def main():
    tensors = {"length": LENGTH, "padding": PADDING}
    for name, case in cases().items():
        tensors |= record(name, *case)
    save_file(tensors, TARGET)


if __name__ == "__main__":
    main()
