"""Fails when a layer, a setting or a stage's parameter has no twin in Python."""

import inspect
import json

import kindling
import pytest
from kindling import nn, optim
from kindling._bridge.jvm import java_array, java_class, snake_case
from kindling.spark.ml import (
    Embedder,
    NetworkTransformer,
    NeuralClassifier,
    NeuralRegressor,
    TextGenerator,
    TwoTowerRecommender,
)

pytestmark = [pytest.mark.classic, pytest.mark.usefixtures("spark")]

STATIC = 8
WINDOWS = ("Conv", "Pool", "Interpolation")
FACTORIES = {
    "kindling.nn.Layers": nn,
    "kindling.nn.Init": nn.Init,
    "kindling.nn.Loss": nn.Loss,
    "kindling.optim.Optimizer": optim,
    "kindling.optim.Schedule": optim.Schedule,
    "kindling.train.Metric": kindling.Metric,
    "kindling.train.EarlyStopping": kindling.EarlyStopping,
    "kindling.train.WarmStart": kindling.WarmStart,
}


def methods(kind, static):
    return [
        method
        for method in kind.getMethods()
        if bool(method.getModifiers() & STATIC) == static and not method.isSynthetic()
    ]


def factories(name):
    found = methods(java_class(name)._java_lang_class, static=True)
    return [method for method in found if method.getName() != "toJson"]


def options(kind):
    """The methods that return a changed copy."""
    return [
        method
        for method in methods(kind, static=False)
        if method.getReturnType().equals(kind)
    ]


def window_options(factory):
    kinds = factory.getParameterTypes()
    windows = [kind for kind in kinds if kind.getSimpleName() in WINDOWS]
    return [method for kind in windows for method in options(kind)]


def twin(owner, name):
    return getattr(owner, "from_" if name == "from" else snake_case(name))


@pytest.mark.parametrize("name", FACTORIES)
def test_each_factory_has_a_twin_with_each_option(name):
    found = factories(name)
    assert found
    for factory in found:
        function = twin(FACTORIES[name], factory.getName())
        assert function.__doc__
        wanted = {
            snake_case(method.getName())
            for method in options(factory.getReturnType()) + window_options(factory)
        }
        if factory.getName() == "graph":
            # A graph grows by methods, as in Java.
            assert all(getattr(nn.LayerGraph, method).__doc__ for method in wanted)
            continue
        # Java has these on a shared class, and refuses them here.
        if name.endswith("Init") and not function.__name__.startswith("kaiming"):
            wanted -= {"fan_out"} if "glorot" in function.__name__ else wanted
        if "transpose" not in function.__name__:
            wanted -= {"output_padding"}
        if "_pool" in function.__name__:
            wanted -= {
                "dilation" if "avg" in function.__name__ else "count_include_pad"
            }
        assert wanted <= set(inspect.signature(function).parameters), function


def test_the_trainer_and_the_network_have_each_option():
    for name in "kindling.train.Trainer", "kindling.spark.train.SparkTrainer":
        wanted = {m.getName() for m in options(java_class(name)._java_lang_class)}
        taken = inspect.signature(kindling.Trainer).parameters
        assert set(map(snake_case, wanted)) <= set(taken)
    head = options(java_class("kindling.train.Head")._java_lang_class)
    taken = inspect.signature(kindling.Head).parameters
    assert {snake_case(method.getName()) for method in head} <= set(taken)
    weights = options(java_class("kindling.nn.WeightOptions")._java_lang_class)
    taken = inspect.signature(nn.Network.load_weights).parameters
    assert {snake_case(method.getName()) for method in weights} <= set(taken)
    network = java_class("kindling.nn.Network")._java_lang_class
    for method in network.getDeclaredMethods():
        if method.getModifiers() & 1 and method.getName() != "toString":
            assert twin(nn.Network, method.getName()).__doc__


def sample(kind, number):
    """A value for Python, and the same for Java."""
    name = kind.getSimpleName()
    if name == "long[]":
        return number, java_array("long", [number])
    if name == "Init":
        return nn.Init.normal(0.5, 2.0), java_class("kindling.nn.Init").normal(0.5, 2.0)
    value = {"long": number, "int": number, "double": 0.25, "String": "other"}[name]
    return value, value


def described(layer):
    is_python = isinstance(layer, nn.Layer)
    layers = java_class("kindling.nn.Layers")
    return json.loads(
        layers.toJson(layers.fromJson(nn.to_json(layer)) if is_python else layer)
    )


def test_each_layer_and_option_builds_what_java_builds():
    layers, compared = java_class("kindling.nn.Layers"), 0
    for factory in factories("kindling.nn.Layers"):
        kinds = [kind.getSimpleName() for kind in factory.getParameterTypes()]
        is_container = {"Layer", "Layer[]", "String[]"} & set(kinds)
        if is_container or factory.getName() in ("fromJson", "upsample"):
            continue
        given, arguments = [], []
        for index, kind in enumerate(factory.getParameterTypes()):
            if kinds[index] == "Conv":
                arguments.append(java_class("kindling.tensor.Conv").defaults())
                continue
            if kinds[index] == "Pool":
                pair = 4, java_class("kindling.tensor.Pool").of(java_array("long", [4]))
            elif kinds[index] == "boolean":
                pair = True, True
            else:
                pair = sample(kind, 4 + (index if kinds[index] == "int" else 0))
            given.append(pair[0])
            arguments.append(pair[1])
        build, function = (
            getattr(layers, factory.getName()),
            twin(nn, factory.getName()),
        )
        assert described(function(*given)) == described(build(*arguments))

        keywords = inspect.signature(function).parameters
        for option in options(factory.getReturnType()) + window_options(factory):
            keyword = snake_case(option.getName())
            if keyword not in set(list(keywords)[len(given) :]) - {"output_padding"}:
                continue
            (kind,) = option.getParameterTypes()
            if kind.getSimpleName() == "boolean":
                mine = theirs = not keywords[keyword].default
            else:
                mine, theirs = sample(kind, 2)
            if option.getDeclaringClass().getSimpleName() in ("Conv", "Pool"):
                window = getattr(arguments[-1], option.getName())(theirs)
                expected = build(*arguments[:-1], window)
            else:
                expected = getattr(build(*arguments), option.getName())(theirs)
            assert described(function(*given, **{keyword: mine})) == described(expected)
            compared += 1
    assert compared > 100


def test_options_that_depend_on_others_build_what_java_builds():
    layers = java_class("kindling.nn.Layers")
    conv = java_class("kindling.tensor.Conv").defaults().stride(java_array("long", [3]))
    assert described(
        nn.conv_transpose2d(4, 2, 3, stride=3, output_padding=2)
    ) == described(
        layers.convTranspose2d(4, 2, 3, conv.outputPadding(java_array("long", [2])))
    )
    resize = java_class("kindling.tensor.Interpolation")
    assert described(nn.upsample((4, 6))) == described(
        layers.upsample(resize.toSize(java_array("long", [4, 6])))
    )
    cubic = resize.byFactor(java_array("double", [2.0])).mode(
        java_class("kindling.tensor.InterpolationMode").BICUBIC
    )
    assert described(
        nn.upsample(scale_factor=2, mode="bicubic", align_corners=True, antialias=True)
    ) == described(layers.upsample(cubic.alignCorners(True).antialias(True)))


def test_containers_name_their_children_as_java_does():
    class Java:
        def __getattr__(self, name):
            function = getattr(java_class("kindling.nn.Layers"), name)

            def call(*arguments):
                if name not in ("sequential", "named", "concat", "heads"):
                    return function(*arguments)
                first = 1 if name == "named" else 0
                rest = java_array("kindling.nn.Layer", arguments[first:])
                return function(*arguments[:first], rest)

            return call

    def build(it):
        body = it.sequential(it.linear(4, 4), it.named("after", it.relu()), it.tanh())
        return it.sequential(
            it.named("1", it.named("inner", it.linear(4, 4))),
            it.named("0", it.linear(4, 4), it.relu()),
            it.residual(body),
            it.residual(
                it.named("fc", it.linear(4, 4)), it.relu(), it.named("z", it.tanh())
            ),
            it.concat(it.named("b", it.identity()), it.input("a")),
            it.heads(it.named("b", it.relu()), it.tanh()),
        )

    assert described(build(nn)) == described(build(Java()))
    assert described(nn.from_json(build(nn))) == described(build(nn))


def test_each_option_of_a_setting_reaches_java():
    loss = nn.Loss.cross_entropy(class_weights=[1, 3], label_smoothing=0.5)
    assert "[1.0, 3.0]" in loss._java().toString()
    rule = optim.adam_w(0.5, betas=(0.25, 0.75)).group(optim.sgd(0.125), "*.bias")
    assert all(
        part in rule._java().toString() for part in ("0.25", "0.75", "0.125", "*.bias")
    )
    for owner in list(FACTORIES.values())[2:]:
        for name, function in vars(owner).items():
            function = getattr(function, "__func__", function)
            if inspect.isfunction(function) and not name.startswith(
                ("_", "from_torch")
            ):
                returned = function.__annotations__["return"]
                checks = getattr(owner, returned, owner)._checks
                taken = set(inspect.signature(function).parameters) - {"self", "length"}
                assert taken <= set(checks), name


@pytest.mark.parametrize(
    "kind",
    [
        NeuralClassifier,
        NeuralRegressor,
        NetworkTransformer,
        Embedder,
        TextGenerator,
        TwoTowerRecommender,
    ],
)
def test_a_stage_has_javas_parameters_texts_and_defaults(kind):
    stage = kind()
    in_java = {param.name(): param.doc() for param in stage._java_obj.params()}
    assert {param.name: param.doc for param in stage.params} == in_java
    assert set(in_java) <= set(inspect.signature(kind).parameters)
    for name in in_java:
        # A new stage has taken its defaults from Java.
        assert stage.getOrDefault(name) == kind._defaults[name]
        assert hasattr(stage, f"set{name[0].upper()}{name[1:]}")


def test_the_versions_agree():
    from importlib.metadata import version

    package = java_class("kindling.nn.Network")._java_lang_class.getPackage()
    assert package.getImplementationVersion() == kindling.__version__
    assert version("kindling-spark") == kindling.__version__
