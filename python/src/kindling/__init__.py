"""Neural networks and distributed tensors on Apache Spark.

Begin with :func:`session`. :mod:`kindling.nn` builds networks, :class:`Trainer` fits
them, and :mod:`kindling.spark.ml` has the Pipeline stages.
"""

from kindling import nn, optim, tensor
from kindling._session import configure, jar, session
from kindling.errors import (
    DataException,
    DeviceException,
    DTypeException,
    FormatException,
    KindlingException,
    SessionException,
    ShapeException,
    SparkConnectException,
)
from kindling.tensor import DistributedOptimizer, DistributedTensor, no_grad
from kindling.train import (
    EarlyStopping,
    Evaluation,
    Head,
    History,
    Metric,
    Step,
    Timing,
    Trainer,
    Validation,
    WarmStart,
)

__version__ = "0.1.0"

__all__ = [
    "DTypeException",
    "DataException",
    "DeviceException",
    "DistributedOptimizer",
    "DistributedTensor",
    "EarlyStopping",
    "Evaluation",
    "FormatException",
    "Head",
    "History",
    "KindlingException",
    "Metric",
    "SessionException",
    "ShapeException",
    "SparkConnectException",
    "Step",
    "Timing",
    "Trainer",
    "Validation",
    "WarmStart",
    "configure",
    "jar",
    "nn",
    "no_grad",
    "optim",
    "session",
    "tensor",
]
