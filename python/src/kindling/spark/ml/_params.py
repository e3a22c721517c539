"""The stages' parameters.

A Spark Connect client has no JVM to ask, so their texts and defaults are repeated here.
A test holds them equal to Java's.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pyspark.ml.linalg import Vector
from pyspark.ml.param import Param, Params, TypeConverters

from kindling.nn._containers import Layers, to_json

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

DEFAULTS: dict[str, Any] = {}
"""By each parameter's name."""


def _param(name: str, convert: Callable[[Any], T], default: T, doc: str) -> Param[T]:
    DEFAULTS[name] = default
    return Param(Params._dummy(), name, doc, convert)


def _plain(value: Any) -> Any:
    """PySpark's converters know only some of NumPy's types."""
    return value.tolist() if isinstance(value, (np.generic, np.ndarray)) else value


def _text(value: Any) -> str:
    is_path = isinstance(value, os.PathLike)
    return TypeConverters.toString(os.fspath(value) if is_path else _plain(value))


def _int(value: Any) -> int:
    return TypeConverters.toInt(_plain(value))


def _float(value: Any) -> float:
    return TypeConverters.toFloat(_plain(value))


def _bool(value: Any) -> bool:
    return TypeConverters.toBoolean(_plain(value))


def _list_of(convert: Callable[[Any], T]) -> Callable[[Any], list[T]]:
    """One value stands for a list of one."""

    def to_list(given: Any) -> list[T]:
        value = _plain(given.toArray() if isinstance(given, Vector) else given)
        several = isinstance(value, Iterable) or hasattr(value, "__getitem__")
        each = value if several and not isinstance(value, str) else [value]
        return [convert(item) for item in each]

    return to_list


class NetworkParams(Params):
    device: Param[str] = _param(
        "device",
        _text,
        "cpu",
        "cpu, cuda or cuda:N; a GPU that Spark assigns to a task goes before N",
    )
    handleInvalid: Param[str] = _param(
        "handleInvalid",
        _text,
        "error",
        "for a text or an image that cannot be read: error, or keep to give null",
    )

    def getDevice(self) -> str:
        return self.getOrDefault(self.device)

    def setDevice(self, value: str) -> Self:
        return self._set(device=value)

    def getHandleInvalid(self) -> str:
        return self.getOrDefault(self.handleInvalid)

    def setHandleInvalid(self, value: str) -> Self:
        return self._set(handleInvalid=value)


class ScoringParams(NetworkParams):
    featuresCol: Param[str] = _param(
        "featuresCol",
        _text,
        "features",
        "the input: a number, a vector or a (nested) array of numbers",
    )
    inputCols: Param[list[str]] = _param(
        "inputCols",
        _list_of(_text),
        [],
        "in place of featuresCol: raw columns of any type, or the inputs that layers "
        "ask for by name",
    )

    def getFeaturesCol(self) -> str:
        return self.getOrDefault(self.featuresCol)

    def setFeaturesCol(self, value: str) -> Self:
        return self._set(featuresCol=value)

    def getInputCols(self) -> list[str]:
        return self.getOrDefault(self.inputCols)

    def setInputCols(self, value: str | list[str]) -> Self:
        return self._set(inputCols=value)


class NeuralParams(ScoringParams):
    labelCol: Param[str] = _param("labelCol", _text, "label", "the label")
    predictionCol: Param[str] = _param(
        "predictionCol", _text, "prediction", "the prediction; empty to leave it out"
    )
    weightCol: Param[str] = _param(
        "weightCol", _text, "", "how much each row counts; empty for one each"
    )
    validationIndicatorCol: Param[str] = _param(
        "validationIndicatorCol",
        _text,
        "",
        "a boolean that marks the rows on which early stopping validates; empty for "
        "rows that the fit picks",
    )
    patience: Param[int] = _param(
        "patience",
        _int,
        10,
        "how many validations without a better loss end the fit (>= 1)",
    )
    hiddenLayers: Param[list[int]] = _param(
        "hiddenLayers",
        _list_of(_int),
        [],
        "the widths (> 0) of at most 100 hidden layers, each followed by a ReLU; "
        "unset for the default ensemble",
    )
    layers: Param[str] = _param(
        "layers",
        to_json,
        "",
        "a JSON description of any built-in network, in place of hiddenLayers; empty "
        "for none",
    )
    initialModelPath: Param[str] = _param(
        "initialModelPath",
        _text,
        "",
        "a saved network or stage to go on from, in place of new layers; empty for "
        "none",
    )
    standardization: Param[bool] = _param(
        "standardization",
        _bool,
        True,
        "whether inputs other than ids, and a regression's labels, are standardized; "
        "with an initial model, the default is whether it does",
    )
    optimizer: Param[str] = _param(
        "optimizer",
        _text,
        "adam",
        "adam, adamw, sgd (with momentum 0.9), rmsprop, adagrad or rowwise_adagrad",
    )
    learningRate: Param[float] = _param(
        "learningRate", _float, 0.004, "the optimizer's step size (> 0)"
    )
    schedule: Param[str] = _param(
        "schedule",
        _text,
        "constant",
        "cosine, which lowers the learning rate to zero over the fit; linear, which "
        "does so after a warm-up; or constant",
    )
    weightDecay: Param[float] = _param(
        "weightDecay", _float, 0.0, "the optimizer's weight decay (>= 0)"
    )
    clipNorm: Param[float] = _param(
        "clipNorm",
        _float,
        1.0,
        "the norm to which a step's larger gradients are scaled down; 0 for no limit",
    )
    movingAverage: Param[bool] = _param(
        "movingAverage",
        _bool,
        True,
        "whether the model is a moving average of the steps' weights",
    )
    sparseTables: Param[bool] = _param(
        "sparseTables",
        _bool,
        True,
        "whether a default network has sparse tables for very many categories and "
        "for wide sparse vectors",
    )
    categoricalCols: Param[list[str]] = _param(
        "categoricalCols",
        _list_of(_text),
        [],
        "raw inputCols to take as categories, whatever they hold",
    )
    numericCols: Param[list[str]] = _param(
        "numericCols",
        _list_of(_text),
        [],
        "raw inputCols to take as amounts, even if they look like codes or count the "
        "rows",
    )
    epochs: Param[int] = _param(
        "epochs",
        _int,
        0,
        "passes over all training rows; 0 to train until validation no longer improves",
    )
    batchSize: Param[int] = _param(
        "batchSize",
        _int,
        0,
        "rows to a step, over all shards; 0 to follow the number of rows",
    )
    shards: Param[int] = _param(
        "shards",
        _int,
        0,
        "parts of a batch that are computed side by side; 0 to follow the batch size",
    )
    maxWorkers: Param[int] = _param(
        "maxWorkers",
        _int,
        0,
        "the most task slots that the fit holds; 0 for one to each shard",
    )
    seed: Param[int] = _param(
        "seed", _int, 7, "draws the first weights and the batches"
    )
    metrics: Param[list[str]] = _param(
        "metrics",
        _list_of(_text),
        [],
        "what each validation measures besides the loss, such as accuracy, rocAuc or "
        "rmse",
    )
    checkpointDir: Param[str] = _param(
        "checkpointDir",
        _text,
        "",
        "a folder for the fit's state, from which the same fit goes on; empty for none",
    )
    checkpointInterval: Param[int] = _param(
        "checkpointInterval", _int, 1000, "steps between checkpoints (>= 1)"
    )
    pretrained: Param[str] = _param(
        "pretrained",
        _text,
        "",
        "a model from Hugging Face: a name on the hub, a folder or a URI; empty for "
        "none",
    )
    maxLength: Param[int] = _param(
        "maxLength",
        _int,
        0,
        "the tokens to which a pretrained model cuts a text; 0 for the model's own "
        "length",
    )
    loraRank: Param[int] = _param(
        "loraRank",
        _int,
        0,
        "the rank of adapters that are trained in place of a pretrained model's body;"
        " 0 for none",
    )
    augment: Param[bool] = _param(
        "augment",
        _bool,
        True,
        "whether a pretrained model's training images are cropped and flipped at "
        "random",
    )
    precision: Param[str] = _param(
        "precision",
        _text,
        "f32",
        "f32, or bf16 for mixed precision, in which a step's products round their "
        "factors",
    )
    recomputeActivations: Param[bool] = _param(
        "recomputeActivations",
        _bool,
        False,
        "whether the backward pass computes activations again, which takes less "
        "memory and more time",
    )
    handleInvalid: Param[str] = _param(
        "handleInvalid",
        _text,
        "error",
        "for a text or an image that cannot be read: error, or skip or keep, which "
        "both leave it out of a fit and give null in scoring",
    )

    def getPretrained(self) -> str:
        return self.getOrDefault(self.pretrained)

    def setPretrained(self, value: str | os.PathLike[str]) -> Self:
        return self._set(pretrained=value)

    def getMaxLength(self) -> int:
        return self.getOrDefault(self.maxLength)

    def setMaxLength(self, value: int) -> Self:
        return self._set(maxLength=value)

    def getLoraRank(self) -> int:
        return self.getOrDefault(self.loraRank)

    def setLoraRank(self, value: int) -> Self:
        return self._set(loraRank=value)

    def getAugment(self) -> bool:
        return self.getOrDefault(self.augment)

    def setAugment(self, value: bool) -> Self:
        return self._set(augment=value)

    def getPrecision(self) -> str:
        return self.getOrDefault(self.precision)

    def setPrecision(self, value: str) -> Self:
        return self._set(precision=value)

    def getRecomputeActivations(self) -> bool:
        return self.getOrDefault(self.recomputeActivations)

    def setRecomputeActivations(self, value: bool) -> Self:
        return self._set(recomputeActivations=value)

    def getLabelCol(self) -> str:
        return self.getOrDefault(self.labelCol)

    def setLabelCol(self, value: str) -> Self:
        return self._set(labelCol=value)

    def getPredictionCol(self) -> str:
        return self.getOrDefault(self.predictionCol)

    def setPredictionCol(self, value: str) -> Self:
        return self._set(predictionCol=value)

    def getWeightCol(self) -> str:
        return self.getOrDefault(self.weightCol)

    def setWeightCol(self, value: str) -> Self:
        return self._set(weightCol=value)

    def getValidationIndicatorCol(self) -> str:
        return self.getOrDefault(self.validationIndicatorCol)

    def setValidationIndicatorCol(self, value: str) -> Self:
        return self._set(validationIndicatorCol=value)

    def getPatience(self) -> int:
        return self.getOrDefault(self.patience)

    def setPatience(self, value: int) -> Self:
        return self._set(patience=value)

    def getHiddenLayers(self) -> list[int]:
        return self.getOrDefault(self.hiddenLayers)

    def setHiddenLayers(self, value: int | list[int]) -> Self:
        return self._set(hiddenLayers=value)

    def getLayers(self) -> str:
        return self.getOrDefault(self.layers)

    def setLayers(self, value: Layers) -> Self:
        return self._set(layers=value)

    def getInitialModelPath(self) -> str:
        return self.getOrDefault(self.initialModelPath)

    def setInitialModelPath(self, value: str | os.PathLike[str]) -> Self:
        return self._set(initialModelPath=value)

    def getStandardization(self) -> bool:
        return self.getOrDefault(self.standardization)

    def setStandardization(self, value: bool) -> Self:
        return self._set(standardization=value)

    def getOptimizer(self) -> str:
        return self.getOrDefault(self.optimizer)

    def setOptimizer(self, value: str) -> Self:
        return self._set(optimizer=value)

    def getLearningRate(self) -> float:
        return self.getOrDefault(self.learningRate)

    def setLearningRate(self, value: float) -> Self:
        return self._set(learningRate=value)

    def getSchedule(self) -> str:
        return self.getOrDefault(self.schedule)

    def setSchedule(self, value: str) -> Self:
        return self._set(schedule=value)

    def getWeightDecay(self) -> float:
        return self.getOrDefault(self.weightDecay)

    def setWeightDecay(self, value: float) -> Self:
        return self._set(weightDecay=value)

    def getClipNorm(self) -> float:
        return self.getOrDefault(self.clipNorm)

    def setClipNorm(self, value: float) -> Self:
        return self._set(clipNorm=value)

    def getMovingAverage(self) -> bool:
        return self.getOrDefault(self.movingAverage)

    def setMovingAverage(self, value: bool) -> Self:
        return self._set(movingAverage=value)

    def getSparseTables(self) -> bool:
        return self.getOrDefault(self.sparseTables)

    def setSparseTables(self, value: bool) -> Self:
        return self._set(sparseTables=value)

    def getCategoricalCols(self) -> list[str]:
        return self.getOrDefault(self.categoricalCols)

    def setCategoricalCols(self, value: str | list[str]) -> Self:
        return self._set(categoricalCols=value)

    def getNumericCols(self) -> list[str]:
        return self.getOrDefault(self.numericCols)

    def setNumericCols(self, value: str | list[str]) -> Self:
        return self._set(numericCols=value)

    def getEpochs(self) -> int:
        return self.getOrDefault(self.epochs)

    def setEpochs(self, value: int) -> Self:
        return self._set(epochs=value)

    def getBatchSize(self) -> int:
        return self.getOrDefault(self.batchSize)

    def setBatchSize(self, value: int) -> Self:
        return self._set(batchSize=value)

    def getShards(self) -> int:
        return self.getOrDefault(self.shards)

    def setShards(self, value: int) -> Self:
        return self._set(shards=value)

    def getMaxWorkers(self) -> int:
        return self.getOrDefault(self.maxWorkers)

    def setMaxWorkers(self, value: int) -> Self:
        return self._set(maxWorkers=value)

    def getSeed(self) -> int:
        return self.getOrDefault(self.seed)

    def setSeed(self, value: int) -> Self:
        return self._set(seed=value)

    def getMetrics(self) -> list[str]:
        return self.getOrDefault(self.metrics)

    def setMetrics(self, value: str | list[str]) -> Self:
        return self._set(metrics=value)

    def getCheckpointDir(self) -> str:
        return self.getOrDefault(self.checkpointDir)

    def setCheckpointDir(self, value: str | os.PathLike[str]) -> Self:
        return self._set(checkpointDir=value)

    def getCheckpointInterval(self) -> int:
        return self.getOrDefault(self.checkpointInterval)

    def setCheckpointInterval(self, value: int) -> Self:
        return self._set(checkpointInterval=value)


class ClassifierParams(NeuralParams):
    rawPredictionCol: Param[str] = _param(
        "rawPredictionCol",
        _text,
        "rawPrediction",
        "the logits; empty to leave them out",
    )
    probabilityCol: Param[str] = _param(
        "probabilityCol",
        _text,
        "probability",
        "each class's probability; empty to leave them out",
    )
    predictedLabelCol: Param[str] = _param(
        "predictedLabelCol",
        _text,
        "predictedLabel",
        "the predicted value of a text or boolean label; empty to leave it out",
    )
    indexedLabelCol: Param[str] = _param(
        "indexedLabelCol",
        _text,
        "indexedLabel",
        "the class number of a text or boolean label, for evaluators; "
        "empty to leave it out",
    )
    threshold: Param[float] = _param(
        "threshold",
        _float,
        0.5,
        "of two classes, 1 is predicted where its probability is above this (0 to 1)",
    )
    thresholds: Param[list[float]] = _param(
        "thresholds",
        _list_of(_float),
        [],
        "one (> 0) for each class, which is predicted where probability over "
        "threshold is greatest; empty for none",
    )

    def getRawPredictionCol(self) -> str:
        return self.getOrDefault(self.rawPredictionCol)

    def setRawPredictionCol(self, value: str) -> Self:
        return self._set(rawPredictionCol=value)

    def getProbabilityCol(self) -> str:
        return self.getOrDefault(self.probabilityCol)

    def setProbabilityCol(self, value: str) -> Self:
        return self._set(probabilityCol=value)

    def getPredictedLabelCol(self) -> str:
        return self.getOrDefault(self.predictedLabelCol)

    def setPredictedLabelCol(self, value: str) -> Self:
        return self._set(predictedLabelCol=value)

    def getIndexedLabelCol(self) -> str:
        return self.getOrDefault(self.indexedLabelCol)

    def setIndexedLabelCol(self, value: str) -> Self:
        return self._set(indexedLabelCol=value)

    def getThreshold(self) -> float:
        return self.getOrDefault(self.threshold)

    def setThreshold(self, value: float) -> Self:
        return self._set(threshold=value)

    def getThresholds(self) -> list[float]:
        return self.getOrDefault(self.thresholds)

    def setThresholds(self, value: list[float]) -> Self:
        return self._set(thresholds=value)


class RegressorParams(NeuralParams):
    loss: Param[str] = _param(
        "loss", _text, "mse", "mse, l1 or huber, on the standardized labels"
    )

    def getLoss(self) -> str:
        return self.getOrDefault(self.loss)

    def setLoss(self, value: str) -> Self:
        return self._set(loss=value)


class TransformerParams(ScoringParams):
    outputCol: Param[str] = _param("outputCol", _text, "output", "the network's output")
    outputName: Param[str] = _param(
        "outputName",
        _text,
        "",
        "which named output to give; empty for the first, or * for a struct of all",
    )
    modelPath: Param[str] = _param(
        "modelPath",
        _text,
        "",
        "a saved network or stage to score with; empty for the one given",
    )

    def getOutputCol(self) -> str:
        return self.getOrDefault(self.outputCol)

    def setOutputCol(self, value: str) -> Self:
        return self._set(outputCol=value)

    def getOutputName(self) -> str:
        return self.getOrDefault(self.outputName)

    def setOutputName(self, value: str) -> Self:
        return self._set(outputName=value)

    def getModelPath(self) -> str:
        return self.getOrDefault(self.modelPath)

    def setModelPath(self, value: str | os.PathLike[str]) -> Self:
        return self._set(modelPath=value)
