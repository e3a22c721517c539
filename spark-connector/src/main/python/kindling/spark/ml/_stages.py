"""Thin wrappers of the Java stages. A keyword that is left out keeps its default."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pyspark.ml.linalg import Vector
from pyspark.ml.util import JavaMLReadable, JavaMLWritable
from pyspark.ml.wrapper import JavaEstimator, JavaModel, JavaParams, JavaTransformer

from kindling.spark.ml._jvm import java_class
from kindling.spark.ml._network import Layers, Network
from kindling.spark.ml._params import (
    ClassifierParams,
    RegressorParams,
    TransformerParams,
)

if TYPE_CHECKING:
    from typing_extensions import Self

M = TypeVar("M", bound="_Model")

_PACKAGE = "kindling.spark.ml"


@dataclass(frozen=True)
class TrainingSummary:
    """What a fit did. A regression's losses are of the standardized labels."""

    epochLosses: list[float]
    validationLosses: list[float]
    steps: int
    shards: int
    stoppedEarly: bool
    seconds: float
    _curves: str = field(repr=False, compare=False)

    def _repr_html_(self) -> str:
        """Jupyter shows a summary as its curves."""
        return self._curves


class _Stage(JavaParams, JavaMLWritable):
    def __init_subclass__(cls) -> None:
        # Spark finds the Java class by this name.
        if cls.__module__ == __name__:
            cls.__module__ = _PACKAGE

    def _wrap(self, java_stage: Any, keywords: dict[str, Any]) -> None:
        self._java_obj = java_stage
        self._resetUid(java_stage.uid())
        self._transfer_params_from_java()
        for param in self.params:
            param.doc = java_stage.getParam(param.name).doc()
            if keywords.get(param.name) is not None:
                self._set(**{param.name: keywords[param.name]})

    def _transfer_params_from_java(self) -> None:
        # PySpark would keep a new stage's defaults, and a loaded one has its own.
        for param in self.params:
            if not self._java.isSet(self._java.getParam(param.name)):
                self._defaultParamMap.pop(param, None)
        super()._transfer_params_from_java()

    @property
    def _java(self) -> Any:
        return self._java_obj


class _Model(JavaModel, _Stage):
    @property
    def network(self) -> Network:
        """A copy of the network, with its standardization."""
        return Network(self._java.network())

    @property
    def hasSummary(self) -> bool:
        return bool(self._java.hasSummary())

    @property
    def summary(self) -> TrainingSummary:
        history = self._java.summary()
        return TrainingSummary(
            list(history.epochLosses()),
            [validation.loss() for validation in history.validations()],
            history.steps(),
            history.shards(),
            history.stoppedEarly(),
            history.elapsed().toNanos() / 1e9,
            java_class("kindling.display.Display").curves(history).html(),
        )

    def _call(self, method: str, features: Vector) -> Any:
        self._transfer_params_to_java()
        return self._call_java(method, features)


class _Estimator(JavaEstimator[M], _Stage, Generic[M]):
    def _start(self, name: str, keywords: dict[str, Any]) -> None:
        self._wrap(java_class(f"{_PACKAGE}.{name}")(self.uid), keywords)
        if keywords["initialModel"] is not None:
            self.setInitialModel(keywords["initialModel"])

    def setInitialModel(self, network: Network) -> Self:
        """Goes on from a copy of this network, in place of new layers."""
        self._java.setInitialModel(network._java_obj)
        # The default now says whether this network standardizes.
        default = self._java.getDefault(self._java.standardization()).get()
        return self._setDefault(standardization=default)


class NeuralClassificationModel(
    _Model, ClassifierParams, JavaMLReadable["NeuralClassificationModel"]
):
    """What a :class:`NeuralClassifier` has learned."""

    @property
    def numClasses(self) -> int:
        return int(self._java.numClasses())

    def predict(self, features: Vector) -> float:
        return float(self._call("predict", features))

    def predictRaw(self, features: Vector) -> Vector:
        logits: Vector = self._call("predictRaw", features)
        return logits

    def predictProbability(self, features: Vector) -> Vector:
        shares: Vector = self._call("predictProbability", features)
        return shares


class NeuralClassifier(
    _Estimator[NeuralClassificationModel],
    ClassifierParams,
    JavaMLReadable["NeuralClassifier"],
):
    """Trains a network to tell classes apart. Labels are whole numbers from 0."""

    def __init__(
        self,
        *,
        featuresCol: str | None = None,
        inputCols: list[str] | None = None,
        device: str | None = None,
        labelCol: str | None = None,
        predictionCol: str | None = None,
        weightCol: str | None = None,
        validationIndicatorCol: str | None = None,
        patience: int | None = None,
        hiddenLayers: list[int] | None = None,
        layers: Layers | None = None,
        standardization: bool | None = None,
        optimizer: str | None = None,
        learningRate: float | None = None,
        schedule: str | None = None,
        weightDecay: float | None = None,
        epochs: int | None = None,
        batchSize: int | None = None,
        shards: int | None = None,
        maxWorkers: int | None = None,
        seed: int | None = None,
        rawPredictionCol: str | None = None,
        probabilityCol: str | None = None,
        threshold: float | None = None,
        thresholds: list[float] | None = None,
        initialModel: Network | None = None,
    ) -> None:
        super().__init__()
        self._start("NeuralClassifier", locals())

    def _create_model(self, java_model: Any) -> NeuralClassificationModel:
        return NeuralClassificationModel(java_model)


class NeuralRegressionModel(
    _Model, RegressorParams, JavaMLReadable["NeuralRegressionModel"]
):
    """What a :class:`NeuralRegressor` has learned."""

    @property
    def numOutputs(self) -> int:
        return int(self._java.numOutputs())

    def predict(self, features: Vector) -> float:
        return float(self._call("predict", features))

    def predictVector(self, features: Vector) -> Vector:
        values: Vector = self._call("predictVector", features)
        return values


class NeuralRegressor(
    _Estimator[NeuralRegressionModel],
    RegressorParams,
    JavaMLReadable["NeuralRegressor"],
):
    """Trains a network to predict a number, or a vector or an array of them."""

    def __init__(
        self,
        *,
        featuresCol: str | None = None,
        inputCols: list[str] | None = None,
        device: str | None = None,
        labelCol: str | None = None,
        predictionCol: str | None = None,
        weightCol: str | None = None,
        validationIndicatorCol: str | None = None,
        patience: int | None = None,
        hiddenLayers: list[int] | None = None,
        layers: Layers | None = None,
        standardization: bool | None = None,
        optimizer: str | None = None,
        learningRate: float | None = None,
        schedule: str | None = None,
        weightDecay: float | None = None,
        epochs: int | None = None,
        batchSize: int | None = None,
        shards: int | None = None,
        maxWorkers: int | None = None,
        seed: int | None = None,
        loss: str | None = None,
        initialModel: Network | None = None,
    ) -> None:
        super().__init__()
        self._start("NeuralRegressor", locals())

    def _create_model(self, java_model: Any) -> NeuralRegressionModel:
        return NeuralRegressionModel(java_model)


class NetworkTransformer(
    JavaTransformer, _Stage, TransformerParams, JavaMLReadable["NetworkTransformer"]
):
    """Adds any network's output for each row to a frame or a stream."""

    def __init__(
        self,
        network: Network | None = None,
        *,
        featuresCol: str | None = None,
        inputCols: list[str] | None = None,
        device: str | None = None,
        outputCol: str | None = None,
    ) -> None:
        super().__init__()
        # Spark makes one with no arguments when it loads a stage.
        source = self.uid if network is None else network._java_obj
        self._wrap(java_class(f"{_PACKAGE}.NetworkTransformer")(source), locals())

    @property
    def network(self) -> Network:
        """A copy of the network."""
        return Network(self._java.network())
