"""Modules from PyTorch: trained on Spark, copied back and exported."""

import copy
import random

import kindling
import numpy as np
import pytest
from kindling import FormatException, Head, Trainer, optim
from kindling.nn import Loss, Network
from kindling.spark.ml import NetworkTransformer, NeuralClassifier, register

torch = pytest.importorskip("torch")
onnxruntime = pytest.importorskip("onnxruntime")
torch_models = pytest.importorskip("torch_models")
nn, functional = torch.nn, torch.nn.functional

pytestmark = [pytest.mark.classic, pytest.mark.usefixtures("spark")]

X = torch.randn(16, 4, generator=torch.Generator().manual_seed(0))
Y = X[:, :3].argmax(1)
# A larger step takes a deep network over other kinks than PyTorch's rounding does.
RATES = {"resnet": 1e-4, "mobilenet": 1e-4}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Module(nn.Module):
    """A function of the module itself and its inputs, with some named parts."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def frame_of(spark, columns):
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return spark.createDataFrame(rows, list(columns))


def outputs_of(module, inputs):
    result = module(inputs["features"]) if "features" in inputs else module(**inputs)
    return {"output": result} if torch.is_tensor(result) else dict(result)


def loss_of(outputs, labels):
    if "kind" in labels:
        kind = functional.cross_entropy(outputs["kind"], labels["kind"])
        return kind + 0.5 * functional.mse_loss(outputs["size"], labels["size"])
    [logits] = outputs.values()
    return functional.cross_entropy(logits.flatten(0, -2), labels["label"].flatten())


def descend(module, loss, steps, rate):
    optimizer = torch.optim.SGD(module.train().parameters(), rate)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        losses.append(value.item())
    return losses


def assert_same_state(found, wanted, tolerance=1e-5):
    for name, value in wanted.state_dict().items():
        if value.is_floating_point():
            own = found.state_dict()[name]
            np.testing.assert_allclose(own, value, tolerance, tolerance, err_msg=name)


def assert_trains_alike(module, x=X, y=Y):
    net = Network.from_torch(module, x)
    trainer = Trainer(
        Loss.cross_entropy(), optim.sgd(0.5), batch_size=16, shards=1, epochs=3
    )
    trainer.fit(net, x, y)
    trained = copy.deepcopy(module)
    net.copy_to(trained)
    optimizer = torch.optim.SGD(module.parameters(), 0.5)
    for _ in range(3):
        optimizer.zero_grad()
        functional.cross_entropy(module(x), y).backward()
        optimizer.step()
    assert_same_state(trained, module)
    return net


@pytest.mark.parametrize("build", torch_models.ALL)
def test_a_model_goes_there_and_back(build, spark, tmp_path):
    module, inputs, labels = build()
    example = inputs.get("features", inputs)
    net = Network.from_torch(module, example)
    with torch.no_grad():
        wanted = outputs_of(module.eval(), inputs)
    found = net.predict_all(example)
    assert list(found) == list(wanted)
    for name, output in wanted.items():
        np.testing.assert_allclose(found[name], output, atol=1e-4)

    loss = Loss.cross_entropy()
    if "kind" in labels:
        loss = [Head("kind", loss), Head("size", Loss.mse(), weight=0.5)]
    # Batch norm takes its moments from a shard, and PyTorch from the whole batch.
    has_norms = any(name.endswith("running_mean") for name in module.state_dict())
    trainer = Trainer(
        loss,
        optim.sgd(RATES.get(build.__name__, 0.1)),
        batch_size=torch_models.ROWS,
        shards=1 if has_norms else 2,
        epochs=5,
        progress=False,
    )
    history = trainer.fit(net, frame_of(spark, inputs | labels))
    first = copy.deepcopy(module)
    rate = RATES.get(build.__name__, 0.1)
    losses = descend(
        module, lambda: loss_of(outputs_of(module, inputs), labels), 5, rate
    )
    np.testing.assert_allclose(history.epoch_losses, losses, atol=1e-3)

    trained = copy.deepcopy(first)
    net.copy_to(trained)
    for kept in (dict(module.named_parameters()), dict(module.named_buffers())):
        names = [name for name, value in kept.items() if value.is_floating_point()]
        ours, theirs, start = (
            torch.cat([torch.zeros(1), *(each[name].flatten() for name in names)])
            for each in (trained.state_dict(), module.state_dict(), first.state_dict())
        )
        # Kinks alone take PyTorch's own F32 fit of the ResNet up to 0.8% from its F64 fit.
        share = 0.03 if build.__name__ in RATES else 0.01
        assert (ours - theirs).norm() <= share * (theirs - start).norm()

    net.save_onnx(tmp_path / "model.onnx", example)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    few = {name: rows[:3] for name, rows in inputs.items()}
    served = session.run(None, {name: rows.numpy() for name, rows in few.items()})
    with torch.no_grad():
        wanted = outputs_of(trained.eval(), few)
    for output, expected in zip(served, wanted.values(), strict=True):
        np.testing.assert_allclose(output, expected, atol=1e-4)


def test_cut_gradients_frozen_parts_and_ties_train_as_in_pytorch():
    def forward(self, x):
        with torch.no_grad():
            fixed = self.a(x)
        x = self.norm(self.a(x).detach() * self.b(x) + fixed)
        return self.tied(self.frozen(x)) * self.temperature

    module = Module(
        forward,
        **{name: nn.Linear(4, 4) for name in ("a", "b", "frozen", "tied", "unused")},
        norm=nn.BatchNorm1d(4).eval(),
        temperature=nn.Parameter(torch.tensor(0.5)),
    )
    module.frozen.requires_grad_(False)
    module.tied.weight = module.b.weight
    net = assert_trains_alike(module)
    assert [net.is_frozen(name) for name in ("frozen", "unused", "b")] == [1, 1, 0]
    assert "tied.weight" not in net.parameters()


def test_code_may_branch_on_the_mode():
    module = Module(lambda s, x: s.a(x) * (2 if s.training else 1), a=nn.Linear(4, 3))
    net = assert_trains_alike(module)
    np.testing.assert_allclose(net.predict(X), module.eval()(X).detach(), atol=1e-5)


def test_dropout_drops_in_a_fit_whatever_the_shards():
    module = nn.Sequential(nn.Linear(4, 64), nn.Dropout(0.5), nn.Linear(64, 3)).eval()
    net = Network.from_torch(module, X[:1])
    assert not module.training
    weights = []
    for shards, seed in ((1, 0), (4, 0), (1, 1)):
        trained = net.copy()
        options = {"batch_size": 16, "shuffle": False, "shards": shards, "seed": seed}
        Trainer(Loss.cross_entropy(), optim.sgd(1), **options).fit(trained, X, Y)
        weights.append(trained.parameters()["0.weight"])
    np.testing.assert_allclose(weights[0], weights[1], atol=1e-6)
    assert np.abs(weights[0] - weights[2]).max() > 1e-3


def test_an_axis_is_free_only_where_that_is_asked():
    module = Module(
        lambda s, x: s.gru(x)[1][-1],
        gru=nn.GRU(2, 3, 2, batch_first=True, dropout=0.2),
    ).eval()
    example, longer = torch.randn(2, 4, 2), torch.randn(3, 9, 2)
    net = Network.from_torch(module, example, free_axes=[1])
    np.testing.assert_allclose(net.predict(longer), module(longer).detach(), atol=1e-5)
    with pytest.raises(kindling.ShapeException, match=r"must be \[rows, 4, 2\]"):
        Network.from_torch(module, example).predict(longer)


def test_less_common_layers_keep_their_outputs():
    module = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding="same", padding_mode="reflect"),
        nn.GroupNorm(2, 8),
        nn.PReLU(8),
        nn.Dropout2d(0.2),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.Upsample(scale_factor=1.5, mode="bilinear", align_corners=True),
        nn.AdaptiveAvgPool2d(5),
        nn.AdaptiveMaxPool2d(2),
        nn.Flatten(2),
        nn.TransformerEncoderLayer(4, 2, 8, batch_first=True),
    ).eval()
    net = Network.from_torch(module, torch.randn(2, 3, 9, 9))
    x = torch.randn(5, 3, 9, 9)
    np.testing.assert_allclose(net.predict(x), module(x).detach(), atol=1e-4)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.view_as(x)

    @staticmethod
    def backward(context, grad):
        return -grad


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda s, x: Reversed.apply(s.a(x)), "a.weight.*backward method of Reversed"),
        (lambda s, x: s.a(x) if x.sum() > 0 else -s.a(x), "branches on a tensor's"),
        (lambda s, x: s.a(x) if len(x) > 4 else -s.a(x), "batch size"),
        (lambda s, x: s.a(x) if x.size(0) > 4 else -s.a(x), "batch size"),
        (lambda s, x: s.a(x - x.mean(0)), "depends on the other rows"),
        (lambda s, x: s.a(x).sum(), "first axis must count"),
        (lambda s, x: (s.a(x), x) if s.training else s.a(x), "self.training"),
        (lambda s, x: s.a(x).reshape(-1, 2, 2).det(), "the operator Det"),
        (lambda s, x: s.spectral(x), "writes to spectral"),
        (lambda s, x: s.norm(s.a(x)[:, None]), "writes to norm.running_mean"),
        (lambda s, x: s.a(x) + s.a.bias.data.clamp_(0, 0.1), "writes to a.bias"),
        (lambda s, x: s.shut(Reversed.apply(s.a(x))), "backward method of Reversed"),
        (lambda s, x: s.a(x) * (random.random() < 0.999), "Python's or NumPy's"),
        (lambda s, x: s.a(x) * (np.random.rand() < 0.999), "Python's or NumPy's"),
        (lambda s, x: s.a(x) * (torch.randint_like(x, 999) > 0), "draw randint_like"),
    ],
)
def test_what_would_train_another_model_is_refused_by_name(function, cause):
    spectral = nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4))
    norm = nn.InstanceNorm1d(1, track_running_stats=True)
    shut = nn.Linear(4, 4)
    nn.init.zeros_(shut.weight)
    module = Module(
        function, a=nn.Linear(4, 4), spectral=spectral, norm=norm, shut=shut
    )
    with pytest.raises(FormatException, match=cause):
        Network.from_torch(module, X)


def counts(self, x):
    self.calls += 1
    return self.a(x) * (1 if self.calls < 1000 else 2)


def remembers(self, x):
    self.last = self.last + x.mean()
    return self.a(x) + self.last


def accumulates(self, x):
    return self.a(x) + self.last.add_(1)


@pytest.mark.parametrize(
    ("function", "cause"),
    [(counts, "writes to calls"), (remembers, "two calls"), (accumulates, "two calls")],
)
def test_state_in_plain_attributes_is_refused_and_left_as_it_was(function, cause):
    module = Module(function, a=nn.Linear(4, 4), calls=0, last=torch.zeros(4))
    with pytest.raises(FormatException, match=cause):
        Network.from_torch(module, X)
    assert (module.calls, module.last.tolist()) == (0, [0] * 4)


def test_a_hook_on_a_parameter_is_refused():
    module = nn.Linear(4, 3)
    module.weight.register_hook(lambda grad: grad.clamp(-100, 100))
    with pytest.raises(FormatException, match="weight has a hook"):
        Network.from_torch(module, X)


@pytest.mark.parametrize("example", [torch.ones(1, 3, 4), torch.zeros(2, 3, 4)])
def test_equal_rows_do_not_hide_that_attention_runs_across_them(example):
    module = Module(lambda s, x: s.a(x, x, x)[0], a=nn.MultiheadAttention(4, 2))
    with pytest.raises(FormatException, match="batch_first=True"):
        Network.from_torch(module, example)


def test_data_cuts_the_gradient():
    def forward(self, x):
        return self.a(x).data * self.b(x) + x @ self.a.weight.data + self.a(x)

    assert_trains_alike(Module(forward, a=nn.Linear(4, 4), b=nn.Linear(4, 4)))


def test_distances_to_prototypes_train_for_any_number_of_rows():
    parts = {"a": nn.Linear(4, 4), "centres": nn.Parameter(torch.randn(3, 4))}
    assert_trains_alike(Module(lambda s, x: -torch.cdist(s.a(x), s.centres), **parts))


def test_a_parameter_may_meet_whole_numbers_and_masks():
    def forward(self, x):
        gain = (1 + self.g) * (1 - self.g) + self.g / 2 + self.g.clamp(min=0)
        return x * gain + self.g * self.mask

    module = Module(forward, g=nn.Parameter(torch.randn(4)), mask=torch.arange(4) > 1)
    assert_trains_alike(module)


def test_a_transformer_takes_a_causal_mask():
    def forward(self, x):
        steps, mask = x.view(-1, 2, 2), self.t.generate_square_subsequent_mask(2)
        return self.t(self.a(steps), self.a(steps.flip(1)), tgt_mask=mask)[:, 0]

    both = nn.Transformer(4, 2, 1, 1, 8, dropout=0, batch_first=True)
    assert_trains_alike(Module(forward, a=nn.Linear(2, 4), t=both))


def test_copy_to_names_what_does_not_fit_and_changes_nothing():
    net = Network.from_torch(nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 3)), X)
    other = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 2))
    before = copy.deepcopy(other)
    with pytest.raises(FormatException, match=r"1.weight is \[3, 4\] in the network"):
        net.copy_to(other)
    assert_same_state(other, before, 0)


def focal(logits, label):
    loss = functional.cross_entropy(logits, label, reduction="none")
    return (1 - torch.exp(-loss)) ** 2 * loss


@pytest.mark.parametrize(
    "function",
    [
        focal,
        lambda *both: focal(*both).mean(),
        nn.CrossEntropyLoss(label_smoothing=0.1),
        lambda logits, label: functional.kl_div(
            logits.log_softmax(1),
            torch.eye(3)[label] / 2 + 1 / 6,
            reduction="batchmean",
        ),
    ],
)
def test_a_loss_in_pytorch_trains_on_spark(function, spark):
    module = nn.Linear(4, 3)
    net = Network.from_torch(module, X)
    loss = Loss.from_torch(function, module(X), Y)
    trainer = Trainer(loss, optim.sgd(0.5), batch_size=16, shards=2, epochs=3)
    history = trainer.fit(net, frame_of(spark, {"features": X, "label": Y}))
    wanted = descend(module, lambda: function(module(X), Y).mean(), 3, 0.5)
    np.testing.assert_allclose(history.epoch_losses, wanted, atol=1e-5)
    assert_same_state(net, module)


@pytest.mark.parametrize(
    ("function", "output", "target"),
    [
        (nn.CrossEntropyLoss(reduction="sum"), X, Y),
        (nn.CrossEntropyLoss(ignore_index=3), X, Y),
        (lambda *both: functional.mse_loss(*both).sqrt(), X[:1], X[1:2]),
    ],
)
def test_a_loss_that_is_no_mean_of_rows_is_refused(function, output, target):
    with pytest.raises(FormatException, match="not the mean of its rows"):
        Loss.from_torch(function, output, target)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_a_mean_refuses_a_label_that_pytorch_would_not_count(smoothing):
    net = Network.of(7, kindling.nn.linear(4, 200))
    function = nn.CrossEntropyLoss(label_smoothing=smoothing)
    trainer = Trainer(Loss.from_torch(function, net.predict(X), Y), optim.sgd(0.1))
    with pytest.raises(kindling.KindlingException, match="-100"):
        trainer.evaluate(net, X, Y.where(Y > 0, -100))


def test_a_module_works_in_the_stages_and_sql(spark, tmp_path):
    module = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 3))
    frame = frame_of(spark, {"features": X, "label": Y})
    stage = NeuralClassifier(epochs=30, batchSize=16, learningRate=0.05)
    model = stage.setInitialModel(Network.from_torch(module, X)).fit(frame)
    model.save(str(tmp_path / "stage"))
    loaded = type(model).load(str(tmp_path / "stage"))
    assert [row.prediction for row in loaded.transform(frame).collect()] == Y.tolist()

    loaded.network.copy_to(module)
    wanted = module.eval()(X).detach()
    scored = NetworkTransformer(loaded.network, outputCol="y").transform(frame)
    np.testing.assert_allclose([row.y for row in scored.collect()], wanted, atol=1e-4)
    register(spark, "imported", loaded.network)
    rows = frame.selectExpr("imported(features)").collect()
    np.testing.assert_allclose([row[0] for row in rows], wanted, atol=1e-4)


@pytest.mark.parametrize("dynamo", [False, True])
def test_a_file_from_pytorchs_exporters_trains_its_parameters(dynamo, tmp_path):
    module = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.LayerNorm(8), nn.LayerNorm(8))
    free = (
        {"dynamic_shapes": ({0: "rows"},)} if dynamo else {"dynamic_axes": {"x": [0]}}
    )
    if dynamo:
        # This exporter merges equal weights beyond repair.
        for parameter in module.parameters():
            nn.init.normal_(parameter)
    file = tmp_path / "model.onnx"
    opset = 18 if dynamo else 11
    torch.onnx.export(
        module.eval(),
        (X,),
        file,
        input_names=["x"],
        dynamo=dynamo,
        opset_version=opset,
        **free,
    )
    net = Network.from_onnx(file)
    np.testing.assert_allclose(net.predict(X[:3]), module(X[:3]).detach(), atol=1e-5)
    assert set(net.parameters()) == set(module.state_dict())
