"""The estimators. A keyword that is left out keeps its default."""

from __future__ import annotations

import json
import logging
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pyspark.ml.util import JavaMLReadable
from pyspark.ml.wrapper import JavaEstimator

from kindling._bridge.calls import Call
from kindling._bridge.jvm import is_remote, refuse_remote
from kindling.nn._containers import Layers
from kindling.nn._network import Location, Network
from kindling.spark.ml import _connect
from kindling.spark.ml._models import (
    FittedModel,
    NeuralClassificationModel,
    NeuralRegressionModel,
)
from kindling.spark.ml._params import ClassifierParams, RegressorParams
from kindling.spark.ml._stage import RebuiltStage
from kindling.train import _progress

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from typing_extensions import Self

M = TypeVar("M", bound=FittedModel)


class ReportingEstimator(RebuiltStage, JavaEstimator[M], Generic[M]):
    def _fit(self, dataset: DataFrame) -> M:
        # A session's settings are the one channel that Spark Connect also has.
        settings, key = dataset.sparkSession.conf, f"kindling.fit.{uuid.uuid4()}"
        wanted = _progress.is_wanted(dataset.sparkSession)
        fit = self._fit_on_server if is_remote() else self._fit_in_driver
        with closing(_progress.ProgressBar(wanted)) as bar:
            try:
                model = fit(dataset, key, lambda: bar.show(settings.get(key, None)))
                fields = json.loads(str(settings.get(f"{key}.summary")))
                model.notes = tuple(fields.pop("notes"))
                model._summary_fields = fields
            finally:
                _forget(settings, key)
            bar.finish(model.summary.steps)
        for note in model.notes:
            logging.getLogger("kindling").warning("%s", note)
        return model

    def _fit_in_driver(
        self, dataset: DataFrame, key: str, poll: Callable[[], None]
    ) -> M:
        stage: Any = self.copy()._to_java()
        stage.set(stage.getParam("reportKey").w(key))
        model = self._create_model(Call().run(stage, "fit", dataset._jdf, on_poll=poll))
        model._transfer_params_from_java()
        return model

    def _fit_on_server(
        self, dataset: DataFrame, key: str, poll: Callable[[], None]
    ) -> M:
        request = self._request(reportKey=key)
        model: M = _connect.watch(
            dataset.sparkSession, lambda: JavaEstimator._fit(request, dataset), poll
        )
        model._leave_empty_lists_to_server()
        if (
            self.hasParam("hiddenLayers")
            and self.isSet("hiddenLayers")
            and not self.getOrDefault("hiddenLayers")
        ):
            model._setDefault(hiddenLayers=[])
        return model


class NeuralEstimator(ReportingEstimator[M]):
    def _start(self, keywords: dict[str, Any]) -> None:
        self._wrap(self.uid, keywords)
        if keywords["initialModel"] is not None:
            self.setInitialModel(keywords["initialModel"])

    def setInitialModel(self, network: Network) -> Self:
        """Goes on from a copy of this network, in place of new layers."""
        refuse_remote("initialModel", "give a saved model as initialModelPath")
        self._java.setInitialModel(network._java_obj)
        # The default now says whether this network standardizes.
        default = self._java.getDefault(self._java.standardization()).get()
        return self._setDefault(standardization=default)


def _forget(settings: Any, key: str) -> None:
    # Where the session has ended, the fit's own error is the one to show.
    with suppress(Exception):
        settings.unset(key)
        settings.unset(f"{key}.summary")


class NeuralClassifier(
    NeuralEstimator[NeuralClassificationModel],
    ClassifierParams,
    JavaMLReadable["NeuralClassifier"],
):
    """Trains a network to tell classes apart.

    Labels are text, booleans or whole numbers.

    ``explainParams()`` gives each keyword's meaning and default.
    """

    def __init__(
        self,
        *,
        featuresCol: str | None = None,
        inputCols: list[str] | None = None,
        categoricalCols: list[str] | None = None,
        numericCols: list[str] | None = None,
        device: str | None = None,
        labelCol: str | None = None,
        predictionCol: str | None = None,
        weightCol: str | None = None,
        validationIndicatorCol: str | None = None,
        patience: int | None = None,
        hiddenLayers: int | list[int] | None = None,
        layers: Layers | None = None,
        standardization: bool | None = None,
        optimizer: str | None = None,
        learningRate: float | None = None,
        schedule: str | None = None,
        weightDecay: float | None = None,
        clipNorm: float | None = None,
        movingAverage: bool | None = None,
        sparseTables: bool | None = None,
        epochs: int | None = None,
        batchSize: int | None = None,
        shards: int | None = None,
        maxWorkers: int | None = None,
        seed: int | None = None,
        rawPredictionCol: str | None = None,
        probabilityCol: str | None = None,
        predictedLabelCol: str | None = None,
        indexedLabelCol: str | None = None,
        threshold: float | None = None,
        thresholds: list[float] | None = None,
        metrics: str | list[str] | None = None,
        checkpointDir: Location | None = None,
        checkpointInterval: int | None = None,
        initialModel: Network | None = None,
        initialModelPath: Location | None = None,
        pretrained: Location | None = None,
        maxLength: int | None = None,
        loraRank: int | None = None,
        augment: bool | None = None,
        precision: str | None = None,
        recomputeActivations: bool | None = None,
        handleInvalid: str | None = None,
    ) -> None:
        super().__init__()
        self._start(locals())

    def _create_model(self, java_model: Any) -> NeuralClassificationModel:
        return NeuralClassificationModel(java_model)


class NeuralRegressor(
    NeuralEstimator[NeuralRegressionModel],
    RegressorParams,
    JavaMLReadable["NeuralRegressor"],
):
    """Trains a network to predict a number, or a vector or an array of them.

    ``explainParams()`` gives each keyword's meaning and default.
    """

    def __init__(
        self,
        *,
        featuresCol: str | None = None,
        inputCols: list[str] | None = None,
        categoricalCols: list[str] | None = None,
        numericCols: list[str] | None = None,
        device: str | None = None,
        labelCol: str | None = None,
        predictionCol: str | None = None,
        weightCol: str | None = None,
        validationIndicatorCol: str | None = None,
        patience: int | None = None,
        hiddenLayers: int | list[int] | None = None,
        layers: Layers | None = None,
        standardization: bool | None = None,
        optimizer: str | None = None,
        learningRate: float | None = None,
        schedule: str | None = None,
        weightDecay: float | None = None,
        clipNorm: float | None = None,
        movingAverage: bool | None = None,
        sparseTables: bool | None = None,
        epochs: int | None = None,
        batchSize: int | None = None,
        shards: int | None = None,
        maxWorkers: int | None = None,
        seed: int | None = None,
        loss: str | None = None,
        metrics: str | list[str] | None = None,
        checkpointDir: Location | None = None,
        checkpointInterval: int | None = None,
        initialModel: Network | None = None,
        initialModelPath: Location | None = None,
        pretrained: Location | None = None,
        maxLength: int | None = None,
        loraRank: int | None = None,
        augment: bool | None = None,
        precision: str | None = None,
        recomputeActivations: bool | None = None,
        handleInvalid: str | None = None,
    ) -> None:
        super().__init__()
        self._start(locals())

    def _create_model(self, java_model: Any) -> NeuralRegressionModel:
        return NeuralRegressionModel(java_model)
