"""The recommender with two towers. Its parameters repeat Java's, as in ``_params``."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from pyspark.ml.param import Param, Params
from pyspark.ml.util import JavaMLReadable

from kindling._bridge.jvm import refuse_remote
from kindling.nn._containers import Layers, to_json
from kindling.nn._network import Location, Network
from kindling.spark.ml._estimators import ReportingEstimator
from kindling.spark.ml._models import FittedModel
from kindling.spark.ml._params import _bool, _float, _int, _list_of, _text

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

_DEFAULTS: dict[str, Any] = {}


def _own(name: str, convert: Callable[[Any], T], default: T, doc: str) -> Param[T]:
    _DEFAULTS[name] = default
    return Param(Params._dummy(), name, doc, convert)


class TwoTowerParams(Params):
    userCols: Param[list[str]] = _own(
        "userCols",
        _list_of(_text),
        [],
        "the columns that the user's tower reads; its first layer gets the first",
    )
    itemCols: Param[list[str]] = _own(
        "itemCols",
        _list_of(_text),
        [],
        "the columns that the item's tower reads; the first is the item's id, which "
        "its first layer gets",
    )
    userLayers: Param[str] = _own(
        "userLayers", to_json, "", "a JSON description of the user's tower"
    )
    itemLayers: Param[str] = _own(
        "itemLayers", to_json, "", "a JSON description of the item's tower"
    )
    temperature: Param[float] = _own(
        "temperature", _float, 1.0, "what the loss divides the scores by (> 0)"
    )
    logQ: Param[bool] = _own(
        "logQ", _bool, True, "whether the loss corrects for popular items"
    )
    weightCol: Param[str] = _own(
        "weightCol", _text, "", "how much each row counts; empty for one each"
    )
    optimizer: Param[str] = _own(
        "optimizer",
        _text,
        "adam",
        "adam, adamw, sgd (with momentum 0.9), rmsprop, adagrad or rowwise_adagrad",
    )
    learningRate: Param[float] = _own(
        "learningRate", _float, 0.004, "the optimizer's step size (> 0)"
    )
    epochs: Param[int] = _own("epochs", _int, 10, "passes over all rows (>= 1)")
    batchSize: Param[int] = _own(
        "batchSize",
        _int,
        512,
        "rows to a step, whose items are each other's negatives (>= 2)",
    )
    shards: Param[int] = _own(
        "shards",
        _int,
        0,
        "parts of a batch that are computed side by side; 0 to follow the batch size",
    )
    checkpointDir: Param[str] = _own(
        "checkpointDir",
        _text,
        "",
        "a folder for the fit's state, from which the same fit goes on; empty for none",
    )
    checkpointInterval: Param[int] = _own(
        "checkpointInterval", _int, 1000, "steps between checkpoints (>= 1)"
    )
    seed: Param[int] = _own("seed", _int, 0, "draws the first weights and the batches")
    device: Param[str] = _own(
        "device",
        _text,
        "cpu",
        "cpu, cuda or cuda:N; a GPU that Spark assigns to a task goes before N",
    )

    def getUserCols(self) -> list[str]:
        return self.getOrDefault(self.userCols)

    def setUserCols(self, value: str | list[str]) -> Self:
        return self._set(userCols=value)

    def getItemCols(self) -> list[str]:
        return self.getOrDefault(self.itemCols)

    def setItemCols(self, value: str | list[str]) -> Self:
        return self._set(itemCols=value)

    def getUserLayers(self) -> str:
        return self.getOrDefault(self.userLayers)

    def setUserLayers(self, value: Layers) -> Self:
        return self._set(userLayers=value)

    def getItemLayers(self) -> str:
        return self.getOrDefault(self.itemLayers)

    def setItemLayers(self, value: Layers) -> Self:
        return self._set(itemLayers=value)

    def getTemperature(self) -> float:
        return self.getOrDefault(self.temperature)

    def setTemperature(self, value: float) -> Self:
        return self._set(temperature=value)

    def getLogQ(self) -> bool:
        return self.getOrDefault(self.logQ)

    def setLogQ(self, value: bool) -> Self:
        return self._set(logQ=value)

    def getWeightCol(self) -> str:
        return self.getOrDefault(self.weightCol)

    def setWeightCol(self, value: str) -> Self:
        return self._set(weightCol=value)

    def getOptimizer(self) -> str:
        return self.getOrDefault(self.optimizer)

    def setOptimizer(self, value: str) -> Self:
        return self._set(optimizer=value)

    def getLearningRate(self) -> float:
        return self.getOrDefault(self.learningRate)

    def setLearningRate(self, value: float) -> Self:
        return self._set(learningRate=value)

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

    def getCheckpointDir(self) -> str:
        return self.getOrDefault(self.checkpointDir)

    def setCheckpointDir(self, value: Location) -> Self:
        return self._set(checkpointDir=value)

    def getCheckpointInterval(self) -> int:
        return self.getOrDefault(self.checkpointInterval)

    def setCheckpointInterval(self, value: int) -> Self:
        return self._set(checkpointInterval=value)

    def getSeed(self) -> int:
        return self.getOrDefault(self.seed)

    def setSeed(self, value: int) -> Self:
        return self._set(seed=value)

    def getDevice(self) -> str:
        return self.getOrDefault(self.device)

    def setDevice(self, value: str) -> Self:
        return self._set(device=value)


class TwoTowerModel(FittedModel, TwoTowerParams, JavaMLReadable["TwoTowerModel"]):
    """What a :class:`TwoTowerRecommender` has learned.

    It adds ``userEmbedding`` to a frame that has the user's columns, ``itemEmbedding``
    to one that has the item's, and their dot product as ``prediction`` if it has both.
    """

    _defaults: ClassVar[dict[str, Any]] = _DEFAULTS

    @property
    def userTower(self) -> Network:
        """A copy of the user's tower. Its inputs have the names of the columns."""
        refuse_remote("model.userTower", "call transform")
        return Network(self._java.userTower())

    @property
    def itemTower(self) -> Network:
        """A copy of the item's tower."""
        refuse_remote("model.itemTower", "call transform")
        return Network(self._java.itemTower())


class TwoTowerRecommender(
    ReportingEstimator[TwoTowerModel],
    TwoTowerParams,
    JavaMLReadable["TwoTowerRecommender"],
):
    """Learns embeddings of users and items from pairs that match, such as clicks.

    ``explainParams()`` gives each keyword's meaning and default.
    """

    _defaults: ClassVar[dict[str, Any]] = _DEFAULTS

    def __init__(
        self,
        *,
        userCols: str | list[str] | None = None,
        itemCols: str | list[str] | None = None,
        userLayers: Layers | None = None,
        itemLayers: Layers | None = None,
        temperature: float | None = None,
        logQ: bool | None = None,
        weightCol: str | None = None,
        optimizer: str | None = None,
        learningRate: float | None = None,
        epochs: int | None = None,
        batchSize: int | None = None,
        shards: int | None = None,
        checkpointDir: Location | None = None,
        checkpointInterval: int | None = None,
        seed: int | None = None,
        device: str | None = None,
    ) -> None:
        super().__init__()
        self._wrap(self.uid, locals())

    def _create_model(self, java_model: Any) -> TwoTowerModel:
        return TwoTowerModel(java_model)
