"""The Params of the stages that run a pretrained model as it is."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from pyspark.ml.param import Param, Params

from kindling.spark.ml._params import NetworkParams, _float, _int, _param, _text

if TYPE_CHECKING:
    from typing_extensions import Self


class PretrainedParams(Params):
    pretrained: Param[str] = _param(
        "pretrained",
        _text,
        "",
        "a model from Hugging Face: a name on the hub, a folder or a URI; empty for "
        "none",
    )
    inputCol: Param[str] = _param(
        "inputCol",
        _text,
        "",
        "the column to read; empty for features, or else text, image or content",
    )
    outputCol: Param[str] = _param("outputCol", _text, "output", "the column to add")

    def getPretrained(self) -> str:
        return self.getOrDefault(self.pretrained)

    def setPretrained(self, value: str | os.PathLike[str]) -> Self:
        return self._set(pretrained=value)

    def getInputCol(self) -> str:
        return self.getOrDefault(self.inputCol)

    def setInputCol(self, value: str) -> Self:
        return self._set(inputCol=value)

    def getOutputCol(self) -> str:
        return self.getOrDefault(self.outputCol)

    def setOutputCol(self, value: str) -> Self:
        return self._set(outputCol=value)


class EmbedderParams(PretrainedParams, NetworkParams):
    maxLength: Param[int] = _param(
        "maxLength",
        _int,
        0,
        "the tokens to which a pretrained model cuts a text; 0 for the model's own "
        "length",
    )
    outputType: Param[str] = _param(
        "outputType",
        _text,
        "vector",
        "vector, which MLlib takes, or array for an array<float>",
    )

    def getMaxLength(self) -> int:
        return self.getOrDefault(self.maxLength)

    def setMaxLength(self, value: int) -> Self:
        return self._set(maxLength=value)

    def getOutputType(self) -> str:
        return self.getOrDefault(self.outputType)

    def setOutputType(self, value: str) -> Self:
        return self._set(outputType=value)


class GeneratorParams(PretrainedParams):
    modelPath: Param[str] = _param(
        "modelPath",
        _text,
        "",
        "a saved language model, in place of pretrained; empty for none",
    )
    maxNewTokens: Param[int] = _param(
        "maxNewTokens", _int, 64, "the most tokens to add to a prompt (>= 1)"
    )
    temperature: Param[float] = _param(
        "temperature",
        _float,
        0.0,
        "what divides the logits before a token is drawn; 0 takes the likeliest token",
    )
    topP: Param[float] = _param(
        "topP",
        _float,
        1.0,
        "draws only among the likeliest tokens whose probabilities reach this sum "
        "(above 0, up to 1)",
    )
    seed: Param[int] = _param("seed", _int, 7, "with the prompt, decides the draws")

    def getModelPath(self) -> str:
        return self.getOrDefault(self.modelPath)

    def setModelPath(self, value: str | os.PathLike[str]) -> Self:
        return self._set(modelPath=value)

    def getMaxNewTokens(self) -> int:
        return self.getOrDefault(self.maxNewTokens)

    def setMaxNewTokens(self, value: int) -> Self:
        return self._set(maxNewTokens=value)

    def getTemperature(self) -> float:
        return self.getOrDefault(self.temperature)

    def setTemperature(self, value: float) -> Self:
        return self._set(temperature=value)

    def getTopP(self) -> float:
        return self.getOrDefault(self.topP)

    def setTopP(self, value: float) -> Self:
        return self._set(topP=value)

    def getSeed(self) -> int:
        return self.getOrDefault(self.seed)

    def setSeed(self, value: int) -> Self:
        return self._set(seed=value)
