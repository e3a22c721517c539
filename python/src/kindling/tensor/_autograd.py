"""Gradients of distributed expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from kindling._bridge.calls import call
from kindling._bridge.jvm import java_class
from kindling._bridge.settings import flag
from kindling.tensor._base import RECORDING, Base

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T", bound="Differentiable")


@contextmanager
def recording(on: bool) -> Iterator[None]:
    before = RECORDING.set(on)
    try:
        yield
    finally:
        RECORDING.reset(before)


@contextmanager
def no_grad() -> Iterator[None]:
    """Results that this thread computes in the ``with`` block have no history."""
    with recording(False):
        yield


class Differentiable(Base):
    def require_grad(self, required: bool = True) -> Self:
        """Starts recording what is computed from this tensor, and returns it."""
        self._java_obj.requireGrad(flag("required", required))
        return self

    @property
    def requires_grad(self) -> bool:
        """Whether what is computed from this tensor is recorded."""
        return bool(self._java_obj.requiresGrad())

    @property
    def grad(self) -> Self | None:
        """The sum of the gradients that backward passes have stored here, if any."""
        return self._apply("grad") if self._java_obj.hasGrad() else None

    def detach(self) -> Self:
        """The present values, with no gradient history."""
        return self._apply("detach")

    def backward(self, upstream: Any = None) -> None:
        """Computes the gradient now, and adds it to :attr:`grad` of each leaf.

        Args:
            upstream: For a tensor of several elements, the gradient by it.
        """
        given = [] if upstream is None else [self._distributed(upstream)._java_obj]
        call(self._java_obj, "backward", *given)

    def zero_grad(self) -> None:
        """Makes the stored gradient zero, if there is one."""
        self._java_obj.zeroGrad()


def java_tensor(name: str, value: Any) -> Any:
    if not isinstance(value, Base):
        raise TypeError(
            f"{name} must be a DistributedTensor, not {type(value).__name__}; "
            "make one with DistributedTensor.of(spark, array)"
        )
    return value._java_obj


def _autograd() -> Any:
    return java_class("kindling.spark.tensor.DistributedAutograd")


def grad(output: T, inputs: T | Sequence[T]) -> Any:
    """The gradient of a one-element output by a tensor, or a list by several.

    Nothing is stored on the inputs.
    """
    if isinstance(inputs, Base):
        return grad(output, [inputs])[0]
    given = [java_tensor("an input", x) for x in inputs]
    found = call(_autograd(), "grad", java_tensor("the output", output), given)
    return [type(output)(output.spark, each) for each in found]


def value_and_grad(
    point: T | Mapping[str, T], function: Callable[[Any], T]
) -> tuple[float, Any]:
    """A one-element function's value and gradient, from one forward pass.

    The point is a tensor or a dict of tensors, and the gradient has its form.
    """
    if not isinstance(point, Mapping):
        value, named = value_and_grad({"x": point}, lambda x: function(x["x"]))
        return value, named["x"]
    for name, x in point.items():
        java_tensor(repr(name), x)
    tracked = {name: x.detach().require_grad() for name, x in point.items()}
    with recording(True):
        output = function(tracked)
    inputs = [x._java_obj for x in tracked.values()]
    found = call(_autograd(), "valueAndGrad", java_tensor("the value", output), inputs)
    gradients = [type(output)(output.spark, each) for each in found.grad()]
    return found.value().item(), dict(zip(tracked, gradients, strict=True))
