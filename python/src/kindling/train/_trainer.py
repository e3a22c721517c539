"""Fits a network to arrays on the driver, or to a frame on Spark."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, ClassVar, TypeVar

from kindling._bridge import arrays, jvm
from kindling._bridge.calls import Call, Listeners, call
from kindling._bridge.jvm import camel_case, java_class, whole
from kindling._bridge.settings import (
    Checks,
    Setting,
    flag,
    instance_of,
    on_driver,
    real,
    text,
)
from kindling.errors import DataException, DTypeException
from kindling.nn import Loss, Network
from kindling.nn._network import Location
from kindling.optim import Optimizer, Schedule
from kindling.tensor import DistributedTensor
from kindling.train import _progress
from kindling.train._head import Head, HeadList
from kindling.train._history import Evaluation, History, Step, Validation
from kindling.train._metric import Metrics, java_metrics, metric_list
from kindling.train._rules import EarlyStopping, WarmStart

T = TypeVar("T")
Listening = Callable[[T], object] | Iterable[Callable[[T], object]] | None

_FIT_JSON = "kindling.spark.ml.internal.FitJson"
_CHECKPOINT_STEPS = 1000
_COLUMNS = {
    "features_col": "features",
    "label_col": "label",
    "weight_col": "exampleWeight",
}
_COUNTS = (
    "epochs max_steps batch_size accumulate local_steps seed shards validate_every"
)


def _checkpoints(name: str, value: Any) -> tuple[str, int]:
    several = isinstance(value, (tuple, list))
    folder, steps = value if several else (value, _CHECKPOINT_STEPS)
    return on_driver(name, folder), whole("the steps between checkpoints", steps)


def _warm_start(_name: str, value: Any) -> WarmStart:
    return value if isinstance(value, WarmStart) else WarmStart.from_(value)


def _loss(name: str, value: Any) -> Setting:
    if isinstance(value, (list, tuple)):
        check = instance_of(Head, 'Head("price", nn.Loss.mse())')
        return HeadList(check("each of several losses", head) for head in value)
    loss: Setting = instance_of(Loss, "nn.Loss.cross_entropy()")(name, value)
    return loss


def _precision(value: Any) -> str:
    name = text("precision", value).upper()
    if name not in ("F32", "BF16"):
        raise DTypeException(f'precision must be f32 or bf16, not "{value}"')
    return name


def _each(value: Any) -> list[Any]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [] if value is None else list(value) if several else [value]


def _listeners(name: str, value: Any) -> list[Callable[[Any], object]]:
    listeners = _each(value)
    if not all(map(callable, listeners)):
        raise TypeError(f"{name} takes a function, or a list of them, not {value!r}")
    return listeners


class _Recipe(Setting):
    """The options that Java's ``Trainer`` takes as they are."""

    _java_class = "kindling.train.Trainer"
    _checks: ClassVar[Checks] = {
        **dict.fromkeys(_COUNTS.split(), whole),
        **dict.fromkeys(["clip_norm", "clip_value", "moving_average"], real),
        "loss": _loss,
        "optimizer": instance_of(Optimizer, "optim.adam(1e-3)"),
        "outer_optimizer": instance_of(Optimizer, "optim.sgd(1)"),
        "schedule": instance_of(Schedule, "optim.Schedule.cosine()"),
        "early_stopping": instance_of(EarlyStopping, "EarlyStopping.patience(5)"),
        "shuffle": flag,
        "recompute_activations": flag,
        "checkpoints": _checkpoints,
        "warm_start": _warm_start,
    }


class Trainer:
    """The settings of a fit.

    The same settings, rows and shard count give the same weights, bit for bit: from
    arrays or from a frame, on any cluster of CPUs, and from Python or from Java.

    Args:
        loss: For the first output; or a list with a :class:`Head` for each output.
        epochs: How many times every row is used; one, or what ``max_steps`` takes.
        max_steps: Ends the fit after this many steps, even within an epoch.
        batch_size: Rows to a batch, over all shards (32).
        accumulate: Batches to a step, whose gradients are added (1).
        local_steps: Optimizer steps that each shard takes by itself between two
            exchanges (1). Such a round counts as one step everywhere else.
        outer_optimizer: Takes a round's mean change for its gradient; unless given,
            SGD at 0.7 with Nesterov's momentum of 0.9.
        shuffle: Whether each epoch takes the rows in a new order (it does).
        seed: Decides that order, and the random numbers that layers draw (0).
        shards: The parts of a batch that are computed side by side; on Spark, one for
            each task slot unless given. With batch norm, an in-batch loss or local
            steps, it is one for every 64 rows of the batch.
        device: ``cpu``, ``cuda`` or ``cuda:N``; unless given, where the network is.
        precision: ``f32``, or ``bf16`` for mixed precision, in which a step's products
            round their factors so that a GPU's tensor cores can compute them.
        schedule: Scales the learning rate, step by step.
        clip_norm: Scales a step's gradients down to this Euclidean norm.
        clip_value: Holds each element of a gradient within this of zero.
        moving_average: Validates and ends with a moving average of the weights, of
            which each step keeps this share, such as 0.99.
        recompute_activations: Runs each block again in the backward pass, which saves
            most of a step's memory.
        metrics: What validations measure: metrics, or names such as ``"accuracy"``.
        validate_every: Steps between validations, in place of one for each epoch.
        early_stopping: Ends the fit when validation no longer improves.
        checkpoints: A folder, or a folder and the steps between saves (1,000). The same
            fit goes on from what it finds there.
        warm_start: Begins with the weights of an earlier fit, given its folder.
        progress: Whether a bar is shown; it is, unless the session's
            ``spark.kindling.progress`` is false.
        on_step: Called with each :class:`Step`. The fit waits for it.
        on_validation: Called with each :class:`Validation`.
        stop_when: Called with each step, and ends the fit by returning true.
        features_col: The one input column of a frame or a dict (``features``).
        input_cols: Several input columns, which layers find under these names.
        label_col: The label's column (``label``).
        weight_col: How much each row counts (``exampleWeight``, if there).
        max_workers: The most task slots that a fit holds.
        skip_broken: Whether a frame's row whose image or text cannot be read is left
            out and counted; by default it fails the fit.
    """

    def __init__(
        self,
        loss: Loss | Sequence[Head],
        optimizer: Optimizer,
        *,
        epochs: int | None = None,
        max_steps: int | None = None,
        batch_size: int | None = None,
        accumulate: int | None = None,
        local_steps: int | None = None,
        outer_optimizer: Optimizer | None = None,
        shuffle: bool | None = None,
        seed: int | None = None,
        shards: int | None = None,
        device: str | None = None,
        precision: str | None = None,
        schedule: Schedule | None = None,
        clip_norm: float | None = None,
        clip_value: float | None = None,
        moving_average: float | None = None,
        recompute_activations: bool | None = None,
        metrics: Metrics = None,
        validate_every: int | None = None,
        early_stopping: EarlyStopping | None = None,
        checkpoints: Location | tuple[Location, int] | None = None,
        warm_start: WarmStart | Location | None = None,
        progress: bool | None = None,
        on_step: Listening[Step] = None,
        on_validation: Listening[Validation] = None,
        stop_when: Listening[Step] = None,
        features_col: str | None = None,
        input_cols: Iterable[str] | None = None,
        label_col: str | None = None,
        weight_col: str | None = None,
        max_workers: int | None = None,
        skip_broken: bool | None = None,
    ) -> None:
        given = {k: v for k, v in locals().items() if k != "self" and v is not None}
        self._given = given
        recipe = {k: v for k, v in given.items() if k in _Recipe._checks}
        first = {"loss": loss, "optimizer": optimizer}
        self._recipe = _Recipe._of("of", first | recipe, takes=2)
        self._precision = None if precision is None else _precision(precision)
        self._metrics = metric_list(metrics)
        self._labels = ["label"]
        if not isinstance(loss, Loss):
            if label_col is not None:
                raise DataException("label_col: give each head its own label")
            self._labels = HeadList(loss).labels()
        self._input_cols = _each(input_cols)
        self._on_step = _listeners("on_step", on_step)
        self._on_validation = _listeners("on_validation", on_validation)
        self._stop_when = _listeners("stop_when", stop_when)

    def fit(
        self,
        network: Network,
        data: Any,
        labels: Any = None,
        *,
        validation: Any = None,
    ) -> History:
        """Trains the network in place.

        An interrupt ends the fit, and the network keeps its last whole step.

        Args:
            data: A Spark DataFrame or a distributed tensor, to train on the executors.
                An array or a dict of named arrays, to train on the driver. In a dict,
                ``label`` and ``exampleWeight`` mean what they do in a frame.
            labels: One for each row of an array, a dict or a distributed tensor.
            validation: Other rows in the form of the first: a frame, a dict, or a pair
                of features and labels.
        """
        jvm.refuse_remote("Trainer.fit", "use NeuralClassifier or NeuralRegressor")
        on_spark, rows = _java_rows(data, labels, self._named)
        if validation is not None:
            is_pair = isinstance(validation, (tuple, list)) and len(validation) == 2
            held = validation if is_pair else (validation, None)
            held_on_spark, held_rows = _java_rows(
                held[0], held[1], partial(self._named, training=False)
            )
            if (held_on_spark, len(held_rows)) != (on_spark, len(rows)):
                raise DataException(
                    "the validation rows must have the form of the training rows: "
                    "both frames, both distributed tensors, or both arrays"
                )
            rows += held_rows
        fit = Call()
        wanted = map(bool, (self._on_step, self._on_validation, self._stop_when))
        trainer = self._placed(fit.java.listeningTo(self._java(), *wanted), on_spark)
        with closing(_progress.ProgressBar(self._shows_progress(data))) as bar:
            java_history = fit.run(
                trainer,
                "fit",
                _java_network(network),
                *rows,
                on_poll=lambda: bar.show(fit.java.status()),
                listeners=self._listeners(),
            )
            history = History._of(_fields(java_history))
            bar.finish(history.steps)
        return history

    def evaluate(self, network: Network, data: Any, labels: Any = None) -> Evaluation:
        """The loss and the metrics over all rows, which are given as to :meth:`fit`."""
        jvm.refuse_remote("Trainer.evaluate", "use one of MLlib's evaluators")
        on_spark, rows = _java_rows(data, labels, self._named)
        trainer = self._placed(self._java(), on_spark)
        result = call(trainer, "evaluate", _java_network(network), *rows)
        return Evaluation(**_fields(result))

    def _java(self) -> Any:
        trainer = self._recipe._java()
        if self._metrics:
            trainer = trainer.metrics(java_metrics(self._metrics))
        if "device" in self._given:
            trainer = trainer.device(jvm.java_device(self._given["device"]))
        if self._precision is not None:
            dtype = java_class("kindling.DType").valueOf(self._precision)
            trainer = trainer.precision(dtype)
        return trainer

    def _placed(self, trainer: Any, on_spark: bool) -> Any:
        if not on_spark:
            return trainer
        trainer = java_class("kindling.spark.train.SparkTrainer").of(trainer)
        if self._input_cols:
            if "features_col" in self._given:
                raise DataException("give either features_col or input_cols, not both")
            trainer = trainer.inputCols(jvm.strings(self._input_cols))
        for name in ("features_col", "label_col", "weight_col", "max_workers"):
            if name in self._given:
                check = whole if name == "max_workers" else text
                setter = getattr(trainer, camel_case(name))
                trainer = setter(check(name, self._given[name]))
        return trainer.skipBroken(
            flag("skip_broken", self._given.get("skip_broken", False))
        )

    def _named(
        self, arrays: Mapping[str, Any], training: bool = True
    ) -> dict[str, Any]:
        """A dict's arrays, chosen and renamed as a frame's columns are."""
        named = dict(arrays)
        for option, name in _COLUMNS.items():
            key = self._given.get(option, name)
            if key in arrays:
                if key != name:
                    named[name] = named.pop(key)
            elif option in self._given and (option != "weight_col" or training):
                raise DataException(
                    f'{option} is "{key}", and the arrays are {list(arrays)}'
                )
        inputs = self._input_cols or ["features"] * ("features_col" in self._given)
        wanted = {*inputs, *self._labels, "exampleWeight"}
        return {k: v for k, v in named.items() if not inputs or k in wanted}

    def _shows_progress(self, data: Any) -> bool:
        from pyspark.sql import DataFrame, SparkSession

        if "progress" in self._given:
            return flag("progress", self._given["progress"])
        is_frame = isinstance(data, DataFrame)
        spark = data.sparkSession if is_frame else SparkSession.getActiveSession()
        return _progress.is_wanted(spark)

    def _listeners(self) -> Listeners:
        def stepped(fields: dict[str, Any]) -> None:
            for listener in self._on_step:
                listener(Step._of(fields))

        def validated(fields: dict[str, Any]) -> None:
            for listener in self._on_validation:
                listener(Validation(**fields))

        def stops(fields: dict[str, Any]) -> bool:
            return any(rule(Step._of(fields)) for rule in self._stop_when)

        return {"step": stepped, "validation": validated, "stop": stops}

    def __repr__(self) -> str:
        return f"Trainer({', '.join(f'{k}={v!r}' for k, v in self._given.items())})"


def _fields(result: Any) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(java_class(_FIT_JSON).of(result).toString())
    return fields


def _java_network(network: Network) -> Any:
    if not isinstance(network, Network):
        raise TypeError(f"the first argument must be a Network, not {network!r}")
    return network._java_obj


def _java_rows(
    data: Any, labels: Any, renamed: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> tuple[bool, list[Any]]:
    """Whether the rows are on Spark, and the arguments that stand for them in Java."""
    from pyspark.sql import DataFrame

    if isinstance(data, DataFrame):
        if labels is not None:
            raise DataException(
                "a frame holds its own labels, which label_col names; "
                "give a second frame as validation=frame"
            )
        return True, [data._jdf]
    if hasattr(data, "iloc") and labels is None:
        raise DataException(
            "a pandas frame counts as an array of features; give the labels beside it, "
            "or make it a Spark frame with spark.createDataFrame"
        )
    if isinstance(data, DistributedTensor):
        if labels is None:
            raise DataException("a distributed tensor of features needs its labels")
        return True, [data._java_obj, data._distributed(labels)._java_obj]
    named = renamed(data) if isinstance(data, Mapping) else {"features": data}
    if labels is not None:
        if "label" in named:
            raise DataException('the labels are given twice: also under "label"')
        named["label"] = labels
    return False, [arrays.to_named_tensors(named)]
