"""Ragged, weighted bags train as PyTorch's do."""

import kindling
import numpy as np
import pytest
from kindling import nn, optim

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.classic


def test_a_frame_of_weighted_bags_trains_as_in_pytorch(spark):
    random = np.random.default_rng(1)
    bags = [random.integers(0, 9, row % 5).tolist() for row in range(12)]
    amounts = [random.normal(size=len(bag)).tolist() for bag in bags]
    labels = random.normal(size=(12, 3))
    frame = spark.createDataFrame(
        list(zip(bags, amounts, labels.tolist(), strict=True)),
        "features array<int>, amounts array<double>, label array<double>",
    )
    layer = nn.embedding_bag(9, 3, length_power=0, weights="amounts")
    network = nn.Network.of(1, layer)
    first = torch.tensor(network.parameters()["0.weight"])
    kindling.Trainer(
        nn.Loss.mse(),
        optim.sgd(0.5),
        epochs=4,
        batch_size=12,
        shards=3,
        input_cols=["features", "amounts"],
    ).fit(network, frame)

    module = torch.nn.EmbeddingBag.from_pretrained(first, freeze=False, mode="sum")
    sgd = torch.optim.SGD(module.parameters(), 0.5)
    ids = torch.tensor([each for bag in bags for each in bag])
    offsets = torch.tensor(np.cumsum([0, *map(len, bags[:-1])]))
    weights = torch.tensor([each for bag in amounts for each in bag])
    for _ in range(4):
        sgd.zero_grad()
        (module(ids, offsets, weights) - torch.tensor(labels)).pow(2).mean().backward()
        sgd.step()
    np.testing.assert_allclose(
        network.parameters()["0.weight"], module.weight.detach(), atol=1e-6
    )
