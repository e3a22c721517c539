"""Turns Kindling's errors in the JVM into Python's.

A model's error often surfaces in a call of PySpark's own, such as ``collect``. So the
translation wraps the function through which PySpark converts every error of the JVM,
and leaves alone those that Kindling did not cause.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from kindling import errors

NO_JAR = (
    "this SparkSession lacks Kindling's jar; call kindling.session() to add it, "
    "or start Spark with --jars"
)
_NO_JAR_ON_SERVER = (
    "the Spark Connect server lacks Kindling's jar; its administrator must start it "
    "with --jars and the file that 'python -m kindling jar' prints, "
    "or for a local server use kindling.configure(builder)"
)
_ROOT = "kindling.KindlingException"
_MOST_CAUSES = 32
_KINDS = {
    f"kindling.{kind.__name__}": kind
    for kind in (
        errors.ShapeException,
        errors.DTypeException,
        errors.DataException,
        errors.FormatException,
        errors.DeviceException,
    )
} | {"kindling.DeviceLostException": errors.DeviceException}


def install() -> None:
    from pyspark.sql import is_remote

    if is_remote():
        _install_for_connect()
    else:
        _install_for_classic()


@functools.cache
def _install_for_classic() -> None:
    from pyspark.errors.exceptions import captured

    _wrap(captured, _from_py4j)


@functools.cache
def _install_for_connect() -> None:
    from pyspark.sql.connect.client import core

    _wrap(core, _from_server)


def _wrap(module: Any, translate: Callable[..., Exception | None]) -> None:
    convert = module.convert_exception

    @functools.wraps(convert)
    def convert_exception(*args: Any, **keywords: Any) -> Any:
        return translate(*args) or convert(*args, **keywords)

    module.convert_exception = convert_exception


def _from_py4j(thrown: Any = None, *_: Any) -> Exception | None:
    from pyspark import SparkContext

    jvm: Any = SparkContext._jvm
    cause = thrown
    for _depth in range(_MOST_CAUSES):
        if cause is None:
            break
        kind = cause.getClass()
        name = kind.getName()
        if name in _KINDS or (
            name.startswith("kindling.")
            and _ROOT in (name, kind.getSuperclass().getName())
        ):
            error = _KINDS.get(name, errors.KindlingException)(cause.getMessage())
            error.java_trace = jvm.org.apache.spark.util.Utils.exceptionString(thrown)
            return error
        missing = name == "java.lang.ClassNotFoundException"
        if missing and str(cause.getMessage()).startswith("kindling.spark.ml."):
            return errors.SessionException(NO_JAR)
        cause = cause.getCause()
    return None


def _from_server(
    _info: Any = None, message: str = "", details: Any = None, *_: Any
) -> Exception | None:
    if re.search(r"Unsupported (ML operator, found|read for) kindling\.", message):
        return errors.SessionException(_NO_JAR_ON_SERVER)
    for error in details.errors if details else ():
        kinds = list(error.error_type_hierarchy)
        if _ROOT in kinds:
            return _KINDS.get(kinds[0], errors.KindlingException)(error.message)
    return None
