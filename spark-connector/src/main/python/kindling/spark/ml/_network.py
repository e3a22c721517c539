"""Networks, and their weights on the way to and from PyTorch."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import SparkSession

from kindling.spark.ml._jvm import java_class

Layers = str | Sequence[str | Mapping[str, Any] | Sequence[Any]] | Mapping[str, Any]
"""A description of layers: JSON text, or the lists and dicts that it stands for."""

_NETWORK = "kindling.nn.Network"
_WEIGHTS = "kindling.spark.ml.internal.PythonSide"


def layers_json(layers: Layers) -> str:
    """The description as text."""
    return layers if isinstance(layers, str) else json.dumps(layers)


class Network:
    """Layers with their weights, which are held in the JVM."""

    def __init__(self, java_network: Any) -> None:
        self._java_obj = java_network

    @staticmethod
    def from_layers(layers: Layers, seed: int = 7) -> "Network":
        """A network with new weights."""
        return Network(java_class(_NETWORK).fromJson(seed, layers_json(layers)))

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> "Network":
        """A saved model, from a path on the driver or a Hadoop URI."""
        return Network(java_class(_NETWORK).load(os.fspath(folder)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Replaces any model in the folder."""
        self._java_obj.save(os.fspath(folder))

    def part(self, name: str) -> "Network":
        """One layer as a network of its own."""
        return Network(self._java_obj.part(name))

    def double(self) -> "Network":
        """A copy with its weights in double precision."""
        return Network(self._java_obj.to(java_class("kindling.DType").F64))

    def freeze(self, *names: str) -> None:
        """Keeps training from changing these layers or parameters."""
        texts = java_class("java.util.ArrayList")(list(names))
        java_class(_WEIGHTS).freeze(self._java_obj, texts)

    def load_state_dict(
        self, weights: Mapping[str, Any] | str | os.PathLike[str]
    ) -> "Network":
        """Takes PyTorch's tensors, NumPy's arrays or a safetensors file of them.

        The weights are for raw features and labels, as those of `state_dict` are.
        A missing, extra or misshapen weight is named, and then nothing changes.
        """
        side = java_class(_WEIGHTS)
        options = java_class("kindling.nn.WeightOptions").strict().forRawValues()
        if not isinstance(weights, Mapping):
            self._java_obj.loadWeights(os.fspath(weights), options)
            return self
        tensors = java_class("java.util.LinkedHashMap")()
        for name, value in weights.items():
            array = _array(value)
            wide = array.dtype == np.float64
            data = array.astype("<f8" if wide else "<f4").tobytes()
            tensors.put(name, side.tensor(data, bool(wide), list(array.shape)))
        self._java_obj.loadWeights(tensors, options)
        return self

    def state_dict(self) -> dict[str, NDArray[Any]]:
        """The weights under PyTorch's names.

        Standardization is folded into the first and the last layer, so the same
        layers in PyTorch take the raw features.
        """
        side = java_class(_WEIGHTS)
        tensors = side.stateDict(self._java_obj)
        arrays = {}
        for name in tensors:
            tensor = tensors[name]
            dtype = "<f8" if tensor.dtype().name() == "F64" else "<f4"
            flat = np.frombuffer(bytearray(side.bytes(tensor)), dtype)
            arrays[name] = flat.reshape(list(tensor.shape()))
        return arrays


def _array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        # NumPy has no bfloat16.
        tensor = value.detach().cpu()
        value = (tensor if tensor.element_size() == 8 else tensor.float()).numpy()
    return np.asarray(value)


def register(spark: SparkSession, name: str, network: Network) -> None:
    """Makes the network a SQL function of one argument: the features, or a struct."""
    java_class("kindling.spark.ml.KindlingSql").register(
        spark._jsparkSession, name, network._java_obj
    )
