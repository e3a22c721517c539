"""The Pipeline stages, in a classic session and under Spark Connect."""

import os
import signal
import threading
import time

import kindling
import numpy as np
import pytest
from kindling import nn
from kindling.spark.ml import (
    NetworkTransformer,
    NeuralClassificationModel,
    NeuralClassifier,
    NeuralRegressionModel,
    NeuralRegressor,
)
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder

FORMAT_1 = "spark-connector/src/test/resources/kindling/spark/ml/format-1"


@pytest.fixture(scope="module")
def frame(spark):
    return spark.sql(
        """SELECT id, array(sin(id), cos(3 * id)) features, int(sin(id) > 0) label,
                  5000 + 1000 * sin(id) price, id % 5 = 0 held
           FROM range(0, 200, 1, 2)"""
    )


@pytest.fixture(scope="module")
def model(frame):
    return NeuralClassifier(
        hiddenLayers=np.int32(8),
        epochs=np.int16(4),
        validationIndicatorCol="held",
        metrics=["accuracy", "roc_auc"],
    ).fit(frame)


def column(frame, name):
    return np.array([row[0] for row in frame.orderBy("id").select(name).collect()])


def test_a_pipeline_learns_the_digits_and_loads_again(spark, root, tmp_path):
    file = root / "spark-connector/src/main/resources/kindling/spark/cli/digits.csv"
    digits = spark.read.csv(str(file), header=True, inferSchema=True)
    train, test = digits.randomSplit([0.8, 0.2], seed=1)
    assembler = VectorAssembler(inputCols=digits.columns[:-1], outputCol="features")
    classifier = NeuralClassifier(hiddenLayers=[128], epochs=10)
    Pipeline(stages=[assembler, classifier]).save(f"{tmp_path}/plan")
    fitted = Pipeline.load(f"{tmp_path}/plan").fit(train)
    assert len(fitted.stages[1].summary.epochLosses) == 10
    fitted.save(f"{tmp_path}/model")

    loaded = PipelineModel.load(f"{tmp_path}/model")
    last = loaded.stages[1]
    assert isinstance(last, NeuralClassificationModel)
    assert (last.getEpochs(), last.numClasses, last.hasSummary) == (10, 10, False)
    rows = loaded.transform(test).collect()
    assert np.mean([row.label == row.prediction for row in rows]) >= 0.95
    assert last.predict(rows[0].features) == rows[0].prediction


def test_a_summary_has_the_metrics_and_converts_to_pandas(model, frame):
    held = model.transform(frame).where("held")
    accuracy = np.mean(column(held, "prediction") == column(held, "label"))
    summary = model.summary
    assert summary.best.metric("accuracy") == pytest.approx(accuracy)
    table = summary.toPandas()
    assert list(table.columns[-3:]) == ["validation_loss", "accuracy", "rocAuc"]
    assert list(table.validation_loss) == summary.validationLosses
    assert list(table.epoch) == [1, 2, 3, 4]
    assert "<svg" in summary._repr_html_()


def test_precision_reaches_the_fit(frame):
    full = NeuralClassifier(hiddenLayers=8, epochs=1)
    mixed = NeuralClassifier(hiddenLayers=8, epochs=1, precision="bf16")
    models = [stage.fit(frame) for stage in (full, mixed)]
    assert [model.getPrecision() for model in models] == ["f32", "bf16"]
    exact, rounded = (column(m.transform(frame), "probability") for m in models)
    assert 0 < np.abs(exact - rounded).max() < 0.02


def test_a_regressions_metrics_are_in_the_labels_units(frame):
    fitted = NeuralRegressor(
        labelCol="price", epochs=2, validationIndicatorCol="held", metrics="rmse"
    ).fit(frame)
    held = fitted.transform(frame).where("held")
    errors = column(held, "prediction") - column(held, "price")
    rmse = fitted.summary.best.metric("rmse")
    assert rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)
    predictions = fitted.predict(column(held, "features"))
    np.testing.assert_array_equal(predictions, column(held, "prediction"))


def test_a_model_predicts_arrays_as_it_does_a_frame(model, frame):
    scored = model.transform(frame.where("id < 7"))
    x = column(scored, "features")
    np.testing.assert_array_equal(model.predict(x), column(scored, "prediction"))
    shares = column(scored, "probability")
    np.testing.assert_array_equal(model.predictProbability(x), shares)
    assert model.predictProbability(x[1]) == Vectors.dense(shares[1])
    assert model.predictRaw(list(x[2])) == Vectors.dense(
        column(scored, "rawPrediction")[2]
    )
    assert model.predict(x[:0]).shape == (0,)
    assert list(model.copy().setThreshold(1.0).predict(x)) == [0] * 7


def test_cross_validation_finds_the_better_rate_and_saves(frame, tmp_path):
    regressor = NeuralRegressor(labelCol="price", hiddenLayers=[], epochs=3)
    grid = ParamGridBuilder().addGrid(regressor.learningRate, [1e-9, 0.2]).build()
    search = CrossValidator(
        estimator=regressor,
        estimatorParamMaps=grid,
        evaluator=RegressionEvaluator(labelCol="price"),
        numFolds=2,
        parallelism=2,
    ).fit(frame)
    search.save(f"{tmp_path}/search")
    best = CrossValidatorModel.load(f"{tmp_path}/search").bestModel
    assert isinstance(best, NeuralRegressionModel)
    assert (best.getLearningRate(), best.getHiddenLayers()) == (0.2, [])
    # With no hidden layer, the model is linear.
    low, middle, high = best.predict(np.array([[-9, 0], [0, 0], [9, 0]]))
    assert middle == pytest.approx((low + high) / 2, rel=1e-5)


def test_layers_need_no_jvm_and_survive_a_save(spark, tmp_path):
    rows = spark.sql("SELECT id, array(1e6 + 2 * id) x, id label FROM range(2)")
    layer = nn.named("only", nn.linear(1, 2, bias=False, weight_init=nn.Init.ones()))
    NeuralClassifier(
        inputCols=["x"], layers=[layer], epochs=1, learningRate=1e-30
    ).copy().save(tmp_path / "plan")
    NeuralClassifier.load(tmp_path / "plan").fit(rows).save(tmp_path / "model")
    scorer = NetworkTransformer(modelPath=tmp_path / "model", inputCols="x")
    assert column(scorer.transform(rows), "output").tolist() == [[-1, -1], [1, 1]]


def test_a_saved_transformer_keeps_its_network(model, frame, tmp_path):
    model.save(tmp_path / "model")
    scorer = NetworkTransformer(modelPath=tmp_path / "model/network")
    expected = column(scorer.transform(frame), "output")
    folder = f"{tmp_path}/pipeline"
    PipelineModel([scorer]).save(folder)
    (tmp_path / "model").rename(tmp_path / "gone")
    # Spark deletes a Pipeline's folder before it writes the stages that came from it.
    PipelineModel.load(folder).write().overwrite().save(folder)
    again = PipelineModel.load(folder).transform(frame)
    np.testing.assert_array_equal(column(again, "output"), expected)


def test_a_fit_goes_on_from_a_saved_model(model, frame, tmp_path):
    model.save(tmp_path / "model")
    still = NeuralClassifier(
        initialModelPath=tmp_path / "model", epochs=1, learningRate=1e-30
    ).fit(frame)
    x = column(frame, "features")
    np.testing.assert_allclose(still.predictRaw(x), model.predictRaw(x), atol=1e-6)


def test_stages_of_format_one_load(spark, root):
    rows = spark.sql("SELECT array(1d, 2d) features")
    stages = sorted((root / FORMAT_1 / "stages").iterdir())
    (saved,) = [stage for stage in stages if "networkTransformer" in stage.name]
    assert NetworkTransformer.load(saved).transform(rows).head().output == [5, 11]


def test_errors_have_a_kind_and_one_message(model, spark, frame, tmp_path):
    with pytest.raises(kindling.DataException, match='"missing"') as raised:
        NeuralClassifier(labelCol="missing").fit(frame)
    assert "\n" not in str(raised.value)
    with pytest.raises(kindling.DataException, match="NaN") as raised:
        model.transform(spark.sql("SELECT array(1d, 'NaN'::double) features")).collect()
    assert "\n" not in str(raised.value)
    with pytest.raises(kindling.FormatException, match="nonsense"):
        NeuralClassifier(layers=["nonsense"]).fit(frame)
    with pytest.raises(kindling.DTypeException):
        model.predict(np.array(["a", "b"]))
    with pytest.raises(kindling.KindlingException, match="validationIndicatorCol"):
        NeuralClassifier(metrics="accuracy", epochs=1).fit(frame)
    with pytest.raises(kindling.KindlingException, match="modelPath"):
        NetworkTransformer().transform(frame).collect()


def test_other_errors_of_spark_stay_as_they_are(spark):
    from pyspark.errors import AnalysisException

    with pytest.raises(AnalysisException):
        spark.sql("SELECT nothing").collect()


def test_a_fit_shows_a_bar_unless_the_session_says_no(spark, frame, capsys):
    NeuralClassifier(epochs=2, batchSize=64).fit(frame)
    shown = capsys.readouterr().err
    assert "epoch 2" in shown and "8/8" in shown and "loss" in shown
    spark.conf.set("spark.kindling.progress", False)
    try:
        NeuralClassifier(epochs=1).fit(frame)
    finally:
        spark.conf.unset("spark.kindling.progress")
    assert capsys.readouterr().err == ""
    assert not [row for row in spark.sql("SET").collect() if "kindling.fit" in row.key]


def test_an_interrupted_fit_resumes_from_its_checkpoint(frame, tmp_path):
    def classifier(**more):
        return NeuralClassifier(hiddenLayers=4, batchSize=64, **more)

    def interrupt_after_a_checkpoint():
        deadline = time.monotonic() + 120
        while not any(tmp_path.glob("*.safetensors")) and time.monotonic() < deadline:
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    saving = {"checkpointDir": tmp_path, "checkpointInterval": 20}
    threading.Thread(target=interrupt_after_a_checkpoint).start()
    with pytest.raises(KeyboardInterrupt):
        classifier(epochs=10**6, **saving).fit(frame)
    with pytest.raises(kindling.KindlingException, match=r"is at step \d+") as raised:
        classifier(epochs=1, **saving).fit(frame)

    epochs = int(str(raised.value).split("is at step ")[1].split(",")[0]) // 4 + 1
    resumed = classifier(epochs=epochs, **saving).fit(frame)
    assert resumed.summary.timing.steps == 4
    unbroken = classifier(epochs=epochs).fit(frame)
    assert resumed.summary.epochLosses == unbroken.summary.epochLosses


def test_raw_columns_and_text_labels_need_no_other_stage(spark, caplog):
    raw = spark.sql(
        """SELECT id, nullif(id % 7, 3) age, array('Oslo', 'Bern')[int(id % 2)] city,
                  date_add(date'2024-01-01', int(id)) joined,
                  IF(id % 2 = 0, 'stayed, "yes"', 'left') status
           FROM range(0, 200, 1, 2)"""
    )
    inputs = ["id", "age", "city", "joined"]
    model = NeuralClassifier(inputCols=inputs, labelCol="status", patience=1).fit(raw)
    assert model.labels == ["left", 'stayed, "yes"']
    assert model.numClasses == 2
    assert model.summary.best.examples == 20
    (note,) = model.notes
    assert note.startswith('column "id" is left out') and note in caplog.messages
    assert model.transform(raw.drop("id")).where("predictedLabel != status").isEmpty()
