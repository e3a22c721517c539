"""What all stages share: a Java twin in the driver, or requests to a Connect server."""

from __future__ import annotations

import copy
import os
from typing import TYPE_CHECKING, Any, ClassVar

from pyspark.ml.param import Param
from pyspark.ml.util import JavaMLReadable, JavaMLWritable, MLReader
from pyspark.ml.wrapper import JavaParams

from kindling._bridge import errors
from kindling._bridge.jvm import is_remote, java_class
from kindling._session import add_jar
from kindling.spark.ml._params import DEFAULTS

if TYPE_CHECKING:
    from typing_extensions import Self

_PACKAGE = "kindling.spark.ml"


class Stage(JavaParams, JavaMLWritable):
    _defaults: ClassVar[dict[str, Any]] = DEFAULTS

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # Spark finds the Java class by this name.
        if cls.__module__.startswith(f"{_PACKAGE}._"):
            cls.__module__ = _PACKAGE

    def _set_defaults(self) -> None:
        errors.install()
        names = [param.name for param in self.params if param.name in self._defaults]
        self._setDefault(**{name: self._defaults[name] for name in names})

    def _transfer_params_from_java(self) -> None:
        # PySpark would keep a new stage's defaults, and a loaded one has its own.
        for param in self.params:
            twin = self._java.getParam(param.name)
            default = self._java.getDefault(twin).get()
            self._defaultParamMap[param] = param.typeConverter(default)
            if self._java.isSet(twin):
                self._set(**{param.name: self._java.getOrDefault(twin)})

    @property
    def _java(self) -> Any:
        return self._java_obj

    @classmethod
    def read(cls) -> Any:
        """A reader of saved stages."""
        if not is_remote():
            # A tool such as MLflow starts a session of its own to load a Pipeline, and
            # some versions of it would hide the error about the jar.
            add_jar()
            java_class(f"{_PACKAGE}.{cls.__name__}")
        errors.install()
        return _Reader(JavaMLReadable.read.__func__(cls))  # type: ignore[attr-defined]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the stage to a new folder, in a form that Java also loads."""
        self.write().save(os.fspath(path))

    def _was_loaded_by_server(self, folder: str) -> None:
        raise NotImplementedError


class _Reader(MLReader[Any]):
    def __init__(self, reader: MLReader[Any]) -> None:
        super().__init__()
        self._reader = reader

    def session(self, sparkSession: Any) -> Self:
        self._reader.session(sparkSession)
        return self

    def load(self, path: str | os.PathLike[str]) -> Stage:
        stage: Stage = self._reader.load(os.fspath(path))
        if is_remote():
            stage._was_loaded_by_server(os.fspath(path))
        return stage


class RebuiltStage(Stage):
    """An estimator or a transformer. A Connect server builds it anew for each request."""

    _loaded_from = ""
    _loaded_save = ""

    def setParams(self, **values: Any) -> Self:
        """Sets several parameters by their names."""
        return self._set(**values)

    def _wrap(self, source: Any, keywords: dict[str, Any]) -> None:
        """Makes the Java twin from a uid or a network, and sets the given keywords."""
        own = next(c for c in type(self).__mro__ if c.__module__ == _PACKAGE)
        name = f"{_PACKAGE}.{own.__name__}"
        self._set_defaults()
        if is_remote():
            self._java_obj = name
        else:
            self._java_obj = java_class(name)(source)
            self._resetUid(self._java.uid())
            self._transfer_params_from_java()
        given = {param.name: keywords.get(param.name) for param in self.params}
        self._set(**{k: value for k, value in given.items() if value is not None})

    def clear(self, param: Param[Any]) -> None:
        # Under Spark Connect, PySpark's own method does nothing.
        self._paramMap.pop(self._resolveParam(param), None)
        if not is_remote():
            self._java.clear(self._java.getParam(param.name))

    def _was_loaded_by_server(self, folder: str) -> None:
        from pyspark.sql import SparkSession

        # The folder may be overwritten, so the server tells us which save it has read.
        settings, key = SparkSession.active().conf, f"kindling.loaded.{self.uid}"
        self._loaded_from, self._loaded_save = folder, str(settings.get(key))

    def _request(self, **hidden: str) -> Self:
        """A copy with all that the server needs. Java's ``ClientParams`` has the names."""
        hidden |= {"loadedFrom": self._loaded_from, "loadedSave": self._loaded_save}
        request = copy.copy(self)
        request._paramMap = {}
        for param, value in self._paramMap.items():
            # PySpark cannot send an empty list, and for the others it is the default.
            if value != []:
                request._paramMap[param] = value
            elif param.name == "hiddenLayers":
                hidden["noHiddenLayers"] = "true"
        for name, value in hidden.items():
            request._paramMap[Param(self, name, "")] = value
        return request

    def write(self) -> Any:
        """A writer of this stage."""
        return JavaMLWritable.write(self._request() if is_remote() else self)
