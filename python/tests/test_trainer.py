"""The trainer, on arrays, frames and distributed tensors."""

import os
import pty
import signal
import subprocess
import sys
import threading
from pathlib import Path

import kindling
import numpy as np
import pyspark
import pytest
from kindling import DistributedTensor, EarlyStopping, Metric, Trainer, nn, optim

pytestmark = [pytest.mark.classic, pytest.mark.usefixtures("spark")]

X = np.random.default_rng(0).normal(size=(100, 4)).astype("f4")
Y = X[:, :3].argmax(1)


def network():
    return nn.Network.of(
        7, nn.linear(4, 16), nn.relu(), nn.dropout(0.1), nn.linear(16, 3)
    )


def trainer(**options):
    return Trainer(nn.Loss.cross_entropy(), optim.adam(0.05), **options)


def assert_same_weights(a, b):
    for name, value in a.parameters().items():
        assert b.parameters()[name].tobytes() == value.tobytes(), name


@pytest.fixture(scope="module")
def frame(spark):
    rows = zip(X.tolist(), Y.tolist(), strict=True)
    return spark.createDataFrame(rows, "features array<float>, label long").cache()


def test_a_fit_gives_the_bits_of_a_java_program(spark, frame, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    jars = os.pathsep.join(
        [str(kindling.jar()), f"{Path(pyspark.__file__).parent}/jars/*"]
    )
    program = Path(__file__).with_name("SameFit.java")
    subprocess.run(["java", "-cp", jars, program, tmp_path], check=True, timeout=120)
    same = Trainer(
        nn.Loss.cross_entropy(label_smoothing=0.1),
        optim.adam_w(0.01, betas=(0.8, 0.99)),
        epochs=np.int64(3),
        batch_size=16,
        shards=2,
        seed=5,
        clip_norm=1,
        schedule=optim.Schedule.cosine(warm_up=3),
    )
    for rows in (X, Y), (frame,), (DistributedTensor.of(spark, X, (30, 4)), Y):
        net = network()
        assert same.fit(net, *rows).steps == 21
        assert_same_weights(nn.Network.load(tmp_path / "java"), net)


def test_mixed_precision_rounds_alike_on_arrays_and_frames(frame):
    full, local, on_spark = network(), network(), network()
    trainer(shards=2, precision="f32").fit(full, X, Y)
    trainer(shards=2, precision="bf16").fit(local, X, Y)
    trainer(shards=2, precision="BF16").fit(on_spark, frame)
    assert_same_weights(local, on_spark)
    assert (full.parameters()["0.weight"] != local.parameters()["0.weight"]).any()
    with pytest.raises(kindling.DTypeException, match='f32 or bf16, not "f16"'):
        trainer(precision="f16")


def test_local_steps_are_rounds_alike_on_arrays_and_frames(frame):
    local, on_spark, averaged = network(), network(), network()
    assert trainer(shards=2, local_steps=2).fit(local, X, Y).steps == 2
    trainer(shards=2, local_steps=2).fit(on_spark, frame)
    assert_same_weights(local, on_spark)
    trainer(shards=2, local_steps=2, outer_optimizer=optim.sgd(1)).fit(averaged, X, Y)
    assert (averaged.parameters()["0.weight"] != local.parameters()["0.weight"]).any()


def test_a_lost_gpu_is_a_device_exception(spark):
    lost = spark._jvm.kindling.DeviceLostException("the card is gone")
    future = spark._jvm.java.util.concurrent.CompletableFuture.failedFuture(lost)
    with pytest.raises(kindling.DeviceException, match="the card is gone"):
        future.get()


def test_validation_metrics_and_early_stopping():
    net = network()
    fitting = trainer(
        epochs=100,
        metrics=[Metric.top_k(2), "accuracy"],
        early_stopping=EarlyStopping.patience(2, metric="accuracy"),
    )
    history = fitting.fit(net, X[:70], Y[:70], validation=(X[70:], Y[70:]))
    assert history.stopped_early and len(history.validations) == history.best.epoch + 2
    accuracy = np.mean(net.predict(X[70:]).argmax(1) == Y[70:])
    assert history.best.metrics["accuracy"] == pytest.approx(accuracy)
    assert fitting.evaluate(net, X[70:], Y[70:]).metrics == history.best.metrics
    assert list(history.to_pandas().columns)[-2:] == ["top2", "accuracy"]
    assert "<svg" in history._repr_html_() and "accuracy" in repr(history)


def test_listeners_see_each_step_and_can_end_the_fit(frame):
    net, steps, losses = network(), [], []
    plain = trainer(shards=2)
    history = trainer(
        epochs=9,
        shards=2,
        on_step=steps.append,
        on_validation=lambda _: losses.append(plain.evaluate(net, frame).loss),
        stop_when=lambda step: step.number == 8,
    ).fit(net, frame, validation=frame)
    assert [step.number for step in steps] == list(range(1, 9))
    assert [step.epoch for step in steps if step.ends_epoch] == [1, 2]
    assert losses == [validation.loss for validation in history.validations]


def test_a_listeners_error_ends_the_fit(frame):
    with pytest.raises(ZeroDivisionError):
        trainer(epochs=10**6, on_step=lambda _: 1 / 0).fit(network(), frame)
    assert trainer().fit(network(), frame).steps == 4


@pytest.mark.parametrize("on_spark", [False, True])
def test_an_interrupt_ends_the_fit_and_leaves_the_session(spark, frame, on_spark):
    rows = (frame,) if on_spark else (X, Y)
    handler, net = signal.getsignal(signal.SIGINT), network()
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        trainer(epochs=10**7).fit(net, *rows)
    stopped = net.copy()
    assert signal.getsignal(signal.SIGINT) is handler
    assert trainer().fit(network(), frame).steps == 4
    assert frame.count() == 100
    assert_same_weights(stopped, net)


def test_a_fit_resumes_from_its_checkpoint_and_warms_another(tmp_path):
    broken, unbroken, warm = network(), network(), network()
    saving = {"epochs": 3, "checkpoints": (tmp_path, 2)}
    trainer(stop_when=lambda step: step.number == 5, **saving).fit(network(), X, Y)
    assert trainer(**saving).fit(broken, X, Y).timing.steps == 7
    trainer(epochs=3).fit(unbroken, X, Y)
    assert_same_weights(unbroken, broken)
    Trainer(nn.Loss.cross_entropy(), optim.sgd(0), warm_start=tmp_path).fit(warm, X, Y)
    assert_same_weights(unbroken, warm)


def test_columns_and_dicts_name_the_inputs(frame):
    def towers():
        return nn.Network.of(1, nn.input("x"), nn.linear(4, 3))

    local, on_spark = towers(), towers()
    trainer(shards=2).fit(local, {"x": X, "exampleWeight": Y + 1.0}, Y)
    renamed = frame.selectExpr("features x", "label y", "label + 1d w")
    columns = {"input_cols": ["x"], "label_col": "y", "weight_col": "w"}
    trainer(shards=2, max_workers=1, **columns).fit(on_spark, renamed)
    assert_same_weights(local, on_spark)


def test_bad_settings_and_rows_are_named(frame):
    with pytest.raises(kindling.KindlingException, match="epochs must be"):
        trainer(epochs=0)
    with pytest.raises(TypeError, match="batch_size must be a whole number"):
        trainer(batch_size=1.5)
    with pytest.raises(TypeError, match=r"optim\.adam"):
        Trainer(nn.Loss.mse(), "adam")
    with pytest.raises(kindling.DataException, match="label 7"):
        trainer().fit(network(), frame.selectExpr("features", "7 label"))
    with pytest.raises(kindling.DataException, match="both frames"):
        trainer().fit(network(), frame, validation=(X, Y))


def test_a_terminal_shows_the_bar_while_the_fit_runs(monkeypatch):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def is_shown(_):
        try:
            shown.extend(os.read(screen, 1 << 16))
        except BlockingIOError:
            pass
        return shown.count(b"loss") >= 3

    with open(terminal, "w", encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        history = trainer(max_steps=10**5, stop_when=is_shown).fit(network(), X, Y)
    os.close(screen)
    assert history.steps < 10**5 and b"/100000" in shown


def test_a_dicts_arrays_are_named_as_a_frames_columns_are():
    net = nn.Network.of(1, nn.linear(1, 1))
    net.load_weights({"0.weight": np.ones((1, 1)), "0.bias": np.zeros(1)})
    rows = {"x": np.array([[1.0], [3.0]]), "y": np.zeros(2), "w": np.array([3.0, 1.0])}
    names = {"features_col": "x", "label_col": "y", "weight_col": "w"}
    trainer = kindling.Trainer(nn.Loss.mse(), optim.sgd(0.1), **names)
    assert trainer.evaluate(net, rows).loss == (3 * 1 + 9) / 4
    with pytest.raises(kindling.DataException, match='weight_col is "w"'):
        trainer.fit(net, {"x": rows["x"], "y": rows["y"]})


def test_a_relative_path_follows_pythons_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = nn.Network.of(1, nn.linear(1, 1))
    trainer = kindling.Trainer(nn.Loss.mse(), optim.sgd(0.1), checkpoints="state")
    trainer.fit(net, np.ones((2, 1)), np.ones(2))
    net.save("model")
    assert {path.name for path in tmp_path.iterdir()} == {"state", "model"}
