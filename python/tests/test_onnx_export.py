"""Exported models pass ONNX's checker, and give our outputs in ONNX Runtime."""

import datetime
import unicodedata

import numpy as np
import pytest
from kindling import KindlingException, nn
from kindling.spark.ml import NeuralClassifier, NeuralRegressor

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

pytestmark = [pytest.mark.classic, pytest.mark.usefixtures("spark")]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def images(rows, size):
    return {"features": normal(rows, 4, size, size + 1)}


def sequences(rows, size):
    return {"features": normal(rows, size, 4)}


def padded(rows, size):
    """The second row is empty, and all padding is NaN."""
    length = np.array([3, 0, size][:rows], dtype=np.int32)
    mask = np.arange(size) >= length[:, None]
    features = normal(rows, size, 4)
    features[mask] = np.nan
    return {"features": features, "length": length, "mask": mask}


def ids(rows, size):
    return {"features": (np.arange(rows * size) * 5 % 6).reshape(rows, size)}


def weighted_bags(rows, size):
    return {"features": ids(rows, size)["features"] - 1, "amounts": normal(rows, size)}


def pairs(rows, size):
    indices = ids(rows, size)["features"].astype(np.float32)
    return {"features": np.stack([indices, normal(rows, size)], axis=2)}


def large_ids(rows, size):
    return {
        "features": np.random.default_rng(0).integers(-(2**63), 2**63, (rows, size))
    }


def heads(*layers):
    """Each layer gives an output, so that one export tries many."""
    return nn.heads(*(nn.named(f"out{i}", layer) for i, layer in enumerate(layers)))


CASES = {
    "elementwise": (
        sequences,
        heads(
            nn.relu(),
            nn.relu6(),
            nn.sigmoid(),
            nn.tanh(),
            nn.silu(),
            nn.gelu(),
            nn.gelu_tanh(),
            nn.mish(),
            nn.hardswish(),
            nn.hardsigmoid(),
            nn.leaky_relu(),
            nn.elu(),
            nn.softplus(),
            nn.softplus(beta=2, threshold=1),
            nn.softmax(),
            nn.log_softmax(),
            nn.dropout(0.5),
            nn.identity(),
            nn.flatten(),
            nn.transpose(1, 2),
            nn.layer_norm(4),
            nn.rms_norm(4),
            nn.residual(nn.linear(4, 4)),
            nn.concat(nn.linear(4, 2), nn.positions(9, 4)),
        ),
    ),
    "images": (
        images,
        heads(
            nn.sequential(
                nn.conv2d(4, 2, 3, stride=2, padding=1, groups=2),
                nn.batch_norm(2),
                nn.prelu(2),
            ),
            nn.conv_transpose2d(4, 2, 3, stride=2, output_padding=1),
            nn.group_norm(2, 4),
            nn.max_pool2d(3, stride=2, ceil_mode=True),
            nn.max_pool2d(2, padding=1, ceil_mode=True),
            nn.avg_pool2d(3, stride=2, padding=1, ceil_mode=True),
            nn.avg_pool2d(2, ceil_mode=True),
            nn.avg_pool2d(3, padding=1),
            nn.adaptive_avg_pool2d((2, 3)),
            nn.adaptive_max_pool2d(4),
            nn.global_avg_pool(),
            nn.global_max_pool(),
        ),
    ),
    "resizing": (
        images,
        heads(
            nn.upsample(scale_factor=2),
            nn.upsample((10, 4)),
            nn.upsample(scale_factor=0.6, mode="area"),
            nn.upsample(scale_factor=2, mode="bilinear", align_corners=True),
            nn.upsample((4, 9), mode="bicubic"),
            nn.upsample(scale_factor=1.7, mode="bilinear"),
            nn.upsample(3, mode="bicubic", antialias=True),
        ),
    ),
    "sequences": (
        sequences,
        heads(
            nn.rnn(4, 3),
            nn.rnn_relu(4, 3, bidirectional=True),
            nn.gru(4, 3, layers=2, dropout=0.2),
            nn.lstm(4, 3, last_state=True),
            nn.attention(4, 2, causal=True),
            nn.transformer_block(4, 2, 6, False, dropout=0.1),
            nn.mean_over_time(),
            nn.last_step(),
        ),
    ),
    "padding": (
        padded,
        heads(
            nn.lstm(4, 3, layers=2, bidirectional=True, lengths="length"),
            nn.gru(4, 3, bidirectional=True, last_state=True, lengths="length"),
            nn.attention(4, 2, padding_mask="mask"),
            nn.transformer_block(4, 2, 6, True, lengths="length"),
            nn.mean_over_time(lengths="length"),
            nn.last_step(lengths="length"),
        ),
    ),
    "ids": (
        ids,
        heads(
            nn.embedding(6, 3, padding_index=2),
            nn.embedding_bag(6, 3, padding_index=2, length_power=0.5),
        ),
    ),
    "bags": (weighted_bags, nn.embedding_bag(6, 3, weights="amounts")),
    "pairs": (pairs, nn.sparse_linear(6, 3)),
    "hashing": (large_ids, nn.hashed_embedding(1009, 2)),
}


def exported(network, folder, example=None):
    file = folder / "model.onnx"
    network.save_onnx(file, example)
    onnx.checker.check_model(file, full_check=True)
    opsets = {each.domain: each.version for each in onnx.load(file).opset_import}
    assert opsets.items() <= {"": 20, "ai.onnx.ml": 2}.items()
    return onnxruntime.InferenceSession(file)


def outputs(session, inputs):
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_same_outputs(network, session, inputs, tolerance=2e-5):
    expected = network.predict_all(inputs)
    found = outputs(session, inputs)
    assert list(found) == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(
            found[name],
            values,
            tolerance,
            tolerance,
            equal_nan=False,
            err_msg=name,
            strict=True,
        )


@pytest.mark.parametrize("case", CASES)
def test_layers_score_alike_at_other_sizes(case, tmp_path):
    inputs, layer = CASES[case]
    network = nn.Network.of(7, layer)
    session = exported(network, tmp_path, inputs(2, 6))
    assert_same_outputs(network, session, inputs(1, 5))
    assert_same_outputs(network, session, inputs(3, 8))


def test_a_network_in_f64_keeps_its_digits(tmp_path):
    network = nn.Network.of(7, nn.linear(4, 4), nn.tanh(), nn.attention(4, 2)).to(
        np.float64
    )
    session = exported(network, tmp_path, sequences(2, 6))
    assert_same_outputs(network, session, sequences(3, 8), 1e-12)


def test_an_imported_model_is_exported_again(tmp_path):
    inputs, layer = CASES["padding"]
    network = nn.Network.of(7, layer)
    network.save_onnx(tmp_path / "first.onnx", inputs(2, 6))
    session = exported(
        nn.Network.from_onnx(tmp_path / "first.onnx"), tmp_path, inputs(1, 4)
    )
    assert_same_outputs(network, session, inputs(3, 8))


clock = datetime.datetime.fromisoformat
EPOCH = clock("1970-01-01")
SCHEMA = "age double, city string, joined timestamp_ntz"


def customers(spark):
    start = clock("2024-02-01")
    rows = [
        (
            None if i % 9 == 0 else 20.0 + i % 50,
            ["Zürich", "Oslo", "7", None][i % 4],
            None
            if i % 11 == 0
            else start + datetime.timedelta(days=i % 40, hours=i % 24),
            ["stays", "leaves", "unsure"][i % 40 % 3],
            1e6 + 100.0 * (i % 50),
        )
        for i in range(240)
    ]
    return spark.createDataFrame(rows, SCHEMA + ", fate string, spent double")


NEW = [
    (31.0, "Oslo", clock("2024-02-29 13:30")),
    (None, unicodedata.normalize("NFD", "Zürich"), clock("1969-12-31 23:00")),
    (45.5, "7.0", None),
    (200.0, "Atlantis", clock("2024-02-03")),
    (20.0, None, clock("2025-01-01 06:00")),
]
COLUMNS = {
    "age": np.array([row[0] for row in NEW], dtype=np.float64),
    "city": np.array([row[1] or "" for row in NEW], dtype=object),
    "joined": np.array(
        [(row[2] - EPOCH).total_seconds() if row[2] else np.nan for row in NEW]
    ),
}


def test_a_classifier_scores_raw_columns(spark, tmp_path):
    stage = NeuralClassifier(inputCols=list(COLUMNS), labelCol="fate", epochs=3)
    model = stage.fit(customers(spark))
    expected = model.transform(spark.createDataFrame(NEW, SCHEMA)).collect()
    session = exported(model.network, tmp_path)
    found = outputs(session, COLUMNS)
    assert list(found) == ["output", "probabilities", "label"]
    assert list(found["label"]) == [row.predictedLabel for row in expected]
    probabilities = [row.probability.toArray() for row in expected]
    np.testing.assert_allclose(found["probabilities"], probabilities, atol=1e-5)
    first = outputs(session, {name: cells[:1] for name, cells in COLUMNS.items()})
    np.testing.assert_allclose(first["probabilities"], probabilities[:1], atol=1e-5)


def test_a_regression_predicts_in_the_labels_units(spark, tmp_path):
    stage = NeuralRegressor(inputCols=["city"], labelCol="spent", epochs=1)
    model = stage.fit(customers(spark))
    expected = model.transform(spark.createDataFrame(NEW, SCHEMA)).collect()
    found = outputs(exported(model.network, tmp_path), {"city": COLUMNS["city"]})
    np.testing.assert_allclose(
        found["output"].ravel(), [row.prediction for row in expected], rtol=0, atol=0.01
    )


def test_any_other_network_needs_an_example(tmp_path):
    with pytest.raises(KindlingException, match="needs an example"):
        nn.Network.of(7, nn.linear(4, 3)).save_onnx(tmp_path / "model.onnx")
