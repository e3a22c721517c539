"""What the estimators learn."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray
from pyspark.ml.linalg import DenseVector, Vector
from pyspark.ml.param import Param
from pyspark.ml.util import JavaMLReadable
from pyspark.ml.wrapper import JavaModel

from kindling._bridge import arrays
from kindling._bridge.calls import call
from kindling._bridge.jvm import is_remote, java_class, refuse_remote
from kindling.errors import DataException, KindlingException
from kindling.nn import Network
from kindling.spark.ml import _connect
from kindling.spark.ml._params import ClassifierParams, RegressorParams
from kindling.spark.ml._stage import Stage
from kindling.train import History

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class TrainingSummary(History):
    """A stage's history, also under MLlib's spelling.

    A regression's losses are of the standardized labels, and its metrics in their units.
    """

    @property
    def epochLosses(self) -> list[float]:
        return self.epoch_losses

    @property
    def validationLosses(self) -> list[float]:
        return [validation.loss for validation in self.validations]

    @property
    def stoppedEarly(self) -> bool:
        return self.stopped_early

    @property
    def seconds(self) -> float:
        return self.elapsed

    toPandas = History.to_pandas


class FittedModel(Stage, JavaModel):
    notes: tuple[str, ...] = ()
    """What the fit had to say, such as which columns it left out."""

    _summary_fields: dict[str, Any] | None = None

    def __init__(self, java_model: Any = None) -> None:
        super().__init__(java_model)
        self._set_defaults()

    def clear(self, param: Param[Any]) -> None:
        """Gives a parameter its default again."""
        if not is_remote():
            super().clear(param)
        elif self.isSet(param):
            # The server's model keeps a value until it is sent another.
            self._set(**{param.name: self._defaultParamMap[self._resolveParam(param)]})

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for param, value in self._paramMap.items():
            if value == []:
                refuse_remote(
                    f"Emptying a model's {param.name}", "give it other values"
                )
        return super()._transform(dataset)

    def _was_loaded_by_server(self, folder: str) -> None:
        self._leave_empty_lists_to_server()

    def _leave_empty_lists_to_server(self) -> None:
        """PySpark cannot send an empty list, and the server's model has them already."""
        for param, value in list(self._paramMap.items()):
            if value == []:
                self._defaultParamMap[param] = self._paramMap.pop(param)

    @property
    def hasSummary(self) -> bool:
        """As in MLlib, a model that was loaded has none."""
        return self._summary_fields is not None or (
            not is_remote() and bool(self._java.hasSummary())
        )

    @property
    def summary(self) -> TrainingSummary:
        """What the fit did. A notebook shows it as its curves."""
        if not self.hasSummary:
            raise KindlingException("a model that was loaded has no training summary")
        if self._summary_fields is None:
            encoder = java_class("kindling.spark.ml.internal.FitJson")
            fields = json.loads(encoder.of(self._java.summary()).toString())
            return TrainingSummary._of(fields)
        return TrainingSummary._of(self._summary_fields)


class NeuralModel(FittedModel):
    @property
    def network(self) -> Network:
        """A copy of the network, with its standardization."""
        refuse_remote("model.network", "save the model, and give that as a modelPath")
        return Network(self._java.network())

    def savePretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes a fine-tuned model as a folder that transformers loads.

        The folder is a path on the driver, or a URI.
        """
        if is_remote():
            # The server lets a client call no such method, so it is a writer's option.
            self.write().option("for_transformers", "true").save(os.fspath(folder))
        else:
            call(self._java, "savePretrained", os.fspath(folder))

    def _width(self) -> int:
        # Spark Connect lets a client call no method of ours but toString.
        return int(self._call_java("toString").rsplit("=", 1)[1])

    def _score(self, method: str, column: str, features: Any, many: bool) -> Any:
        """For one row a number or a vector, and for several rows an array."""
        if hasattr(features, "sparkSession"):
            raise DataException(f"{method} takes an array; for a frame, call transform")
        given = arrays.as_array(features)
        arrays.require_numbers(given)
        rows = given.reshape(1, -1) if given.ndim <= 1 else given
        scores: NDArray[Any]
        if is_remote():
            scores = _connect.score(self, column, rows, self._width() if many else 1)
            scores = scores if many else scores[:, 0]
        else:
            self._transfer_params_to_java()
            scores = arrays.to_numpy(
                call(self._java, f"{method}Rows", arrays.to_tensor(rows))
            )
        if given.ndim > 1:
            return scores
        return DenseVector(scores[0]) if many else float(scores[0])


class NeuralClassificationModel(
    NeuralModel, ClassifierParams, JavaMLReadable["NeuralClassificationModel"]
):
    """What a :class:`NeuralClassifier` has learned.

    The ``predict`` methods take one row as a vector or a flat array. They take several
    rows as an array whose first axis counts them, and then give an array.
    """

    @property
    def numClasses(self) -> int:
        return self._width()

    @property
    def labels(self) -> list[str]:
        """The text of each class, in the order of the probabilities."""
        head, count = self._call_java("toString").rsplit(", numClasses=", 1)
        names = head.partition(", labels=")[2]
        return json.loads(names) if names else list(map(str, range(int(count))))

    def predict(self, features: Vector | ArrayLike) -> Any:
        """The index of the predicted class."""
        return self._score("predict", "predictionCol", features, many=False)

    def predictRaw(self, features: Vector | ArrayLike) -> Any:
        """The logits. Those of two classes are centred on zero."""
        return self._score("predictRaw", "rawPredictionCol", features, many=True)

    def predictProbability(self, features: Vector | ArrayLike) -> Any:
        """Each class's probability."""
        return self._score("predictProbability", "probabilityCol", features, many=True)


class NeuralRegressionModel(
    NeuralModel, RegressorParams, JavaMLReadable["NeuralRegressionModel"]
):
    """What a :class:`NeuralRegressor` has learned.

    The ``predict`` methods take one row as a vector or a flat array. They take several
    rows as an array whose first axis counts them, and then give an array.
    """

    @property
    def numOutputs(self) -> int:
        return self._width()

    def predict(self, features: Vector | ArrayLike) -> Any:
        """The prediction of a model with one output."""
        if (outputs := self.numOutputs) > 1:
            raise KindlingException(
                f"the model has {outputs} outputs; use predictVector"
            )
        return self._score("predict", "predictionCol", features, many=False)

    def predictVector(self, features: Vector | ArrayLike) -> Any:
        """All the model's outputs."""
        return self._score("predictVector", "predictionCol", features, many=True)
