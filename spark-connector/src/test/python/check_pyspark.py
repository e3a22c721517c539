"""Checks the Python package under spark-submit. Its argument is the project's root."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from kindling.spark.ml import (
    Network,
    NetworkTransformer,
    NeuralClassificationModel,
    NeuralClassifier,
    NeuralRegressor,
    register,
)
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import ParamGridBuilder, TrainValidationSplit
from pyspark.sql import SparkSession

CONNECTOR = Path(sys.argv[1]) / "spark-connector"
spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
spark.sparkContext.setLogLevel("WARN")


def forward(weights, x):
    hidden = np.maximum(0, x @ weights["0.weight"].T + weights["0.bias"])
    return hidden @ weights["2.weight"].T + weights["2.bias"]


def a_pipeline_learns_the_digits_and_loads_in_both_languages(folder):
    file = CONNECTOR / "src/main/resources/kindling/spark/cli/digits.csv"
    digits = spark.read.csv(str(file), header=True, inferSchema=True)
    train, test = digits.randomSplit([0.8, 0.2], seed=1)
    pixels = [name for name in digits.columns if name != "label"]
    assembler = VectorAssembler(inputCols=pixels, outputCol="features")
    classifier = NeuralClassifier(hiddenLayers=[128], epochs=30)
    Pipeline(stages=[assembler, classifier]).save(f"{folder}/plan")
    model = Pipeline.load(f"{folder}/plan").fit(train)
    assert len(model.stages[1].summary.epochLosses) == 30
    model.save(f"{folder}/model")

    loaded = PipelineModel.load(f"{folder}/model")
    assert isinstance(loaded.stages[1], NeuralClassificationModel)
    assert loaded.stages[1].getEpochs() == 30
    rows = loaded.transform(test).collect()
    accuracy = np.mean([row.label == row.prediction for row in rows])
    print(f"held-out accuracy {accuracy:.4f}")
    assert accuracy >= 0.95
    assert loaded.stages[1].predict(rows[0].features) == rows[0].prediction

    in_java = spark._jvm.org.apache.spark.ml.PipelineModel.load(f"{folder}/model")
    right = in_java.transform(test._jdf).where("label = prediction").count()
    assert right == round(accuracy * len(rows))

    features = np.array([row.features.toArray() for row in rows])
    logits = np.array([row.rawPrediction.toArray() for row in rows])
    weights = loaded.stages[1].network.state_dict()
    np.testing.assert_allclose(forward(weights, features), logits, atol=1e-3)
    doubled = {**weights, "0.weight": 2 * weights["0.weight"]}
    again = loaded.stages[1].network.double().load_state_dict(doubled).state_dict()
    for name, value in doubled.items():
        np.testing.assert_allclose(again[name], value, atol=1e-9)


def a_pipeline_that_java_saved_loads():
    saved = CONNECTOR / "src/test/resources/kindling/spark/ml/format-1"
    frame = spark.sql("SELECT array(1d, 2d) features")
    row = PipelineModel.load(str(saved)).transform(frame).head()
    assert row.output == [5, 11]
    assert list(row["values"]) == [110, 310]


def weights_go_in_and_come_back():
    random = np.random.default_rng(0)
    shapes = {"0.weight": (4, 2), "0.bias": (4,), "2.weight": (1, 4), "2.bias": (1,)}
    weights = {k: random.normal(size=v).astype("f4") for k, v in shapes.items()}
    layers = [
        {"type": "linear", "inFeatures": 2, "outFeatures": 4},
        "relu",
        {"type": "linear", "inFeatures": 4, "outFeatures": 1},
    ]
    network = Network.from_layers(layers).load_state_dict(weights)
    frame = spark.sql("SELECT array(sin(id), cos(id)) x, sin(id) y FROM range(200)")
    row = NetworkTransformer(network, featuresCol="x").transform(frame).head()
    np.testing.assert_allclose(row.output, forward(weights, np.array(row.x)), atol=1e-5)
    register(spark, "score", network)
    assert frame.selectExpr("score(x) s").head().s == row.output

    network.freeze("0")
    regressor = NeuralRegressor(featuresCol="x", labelCol="y", initialModel=network)
    search = TrainValidationSplit(
        estimator=regressor.setEpochs(5),
        estimatorParamMaps=ParamGridBuilder()
        .addGrid(regressor.learningRate, [1e-9, 0.05])
        .build(),
        evaluator=RegressionEvaluator(labelCol="y"),
    )
    best = search.fit(frame).bestModel
    assert best.getLearningRate() == 0.05
    after = best.network.state_dict()
    assert np.array_equal(after["0.weight"], weights["0.weight"])
    assert not np.array_equal(after["2.weight"], weights["2.weight"])


def settings_survive_a_copy_and_a_save(folder):
    layer = {"type": "linear", "inFeatures": 1, "outFeatures": 2, "bias": False}
    frame = spark.sql("SELECT array(1e6 + 2 * id) x, id label FROM range(2)")
    ones = {"weightInit": {"type": "constant", "value": 1}}
    NeuralClassifier(
        inputCols=["x"], layers=[layer | ones], epochs=1, learningRate=1e-30
    ).copy().save(f"{folder}/layers")
    model = NeuralClassifier.load(f"{folder}/layers").fit(frame)
    assert model.getStandardization()
    scored = NetworkTransformer(model.network, inputCols=["x"]).transform(frame)
    assert [row.output for row in scored.collect()] == [[-1, -1], [1, 1]]

    start = Network.from_layers([layer, layer | {"inFeatures": 2}])
    start.freeze("0")
    NeuralClassifier(featuresCol="x", initialModel=start).copy().save(f"{folder}/start")
    loaded = NeuralClassifier.load(f"{folder}/start")
    assert not loaded.getStandardization()
    after = loaded.setEpochs(1).fit(frame).network.state_dict()
    assert np.array_equal(after["0.weight"], start.state_dict()["0.weight"])


def the_pipeline_of_the_readme_learns():
    readme = (CONNECTOR.parent / "README.md").read_text(encoding="utf-8")
    example = readme.split("```python\n")[1].split("```")[0]
    flowers = spark.range(120).selectExpr(
        "concat('species ', id % 3) species",
        "4 + id % 3 + sin(id) / 4 length",
        "2 + cos(id) width",
    )
    names = {"train": flowers.where("id < 90"), "test": flowers.where("id >= 90")}
    exec(example, names)  # noqa: S102
    scored = names["model"].transform(names["test"])
    assert scored.where("prediction = label").count() == 30


def both_languages_have_the_same_parameters():
    for stage in NeuralClassifier(), NeuralRegressor(), NetworkTransformer():
        in_java = sorted(param.name() for param in stage._java_obj.params())
        assert [param.name for param in stage.params] == in_java
        assert all(param.doc and stage.hasDefault(param) for param in stage.params)


both_languages_have_the_same_parameters()
with tempfile.TemporaryDirectory() as scratch:
    a_pipeline_learns_the_digits_and_loads_in_both_languages(scratch)
    settings_survive_a_copy_and_a_save(scratch)
a_pipeline_that_java_saved_loads()
the_pipeline_of_the_readme_learns()
weights_go_in_and_come_back()
print("the Python package passed")
