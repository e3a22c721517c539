"""Optimizers whose parameters and state lie in blocks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from kindling._bridge.calls import Call, call
from kindling._bridge.jvm import java_class, whole
from kindling._bridge.settings import instance_of, real
from kindling.optim import Optimizer, Schedule
from kindling.tensor._autograd import java_tensor, recording
from kindling.tensor._tensor import DistributedTensor

_JAVA_CLASS = "kindling.spark.tensor.DistributedOptimizer"


def _named(tensors: Mapping[str, DistributedTensor]) -> dict[str, Any]:
    if not isinstance(tensors, Mapping):
        raise TypeError(f'give the tensors by name, as in {{"w": w}}, not {tensors!r}')
    return {name: java_tensor(repr(name), x) for name, x in tensors.items()}


class DistributedOptimizer:
    """One run of an optimizer over named tensors, which each step changes.

    They require gradients from now on. Their state lies in blocks beside them, so a
    model may be larger than the driver.
    """

    def __init__(
        self, optimizer: Optimizer, parameters: Mapping[str, DistributedTensor]
    ) -> None:
        rule = instance_of(Optimizer, "optim.adam(0.01)")("optimizer", optimizer)
        self._java_obj = java_class(_JAVA_CLASS).start(rule._java(), _named(parameters))

    def step(self, gradients: Mapping[str, DistributedTensor] | None = None) -> None:
        """Updates the parameters by these gradients, or else by their own ``grad``.

        A ``grad`` that was used is then zero.
        """
        given = [] if gradients is None else [_named(gradients)]
        call(self._java_obj, "step", *given)

    def zero_grad(self) -> None:
        """Makes each parameter's gradient zero, as :meth:`step` does."""
        self._java_obj.zeroGrad()

    def follow(self, schedule: Schedule, step: int, total_steps: int) -> None:
        """Sets the rate for the next steps to the schedule's at this step."""
        rates = instance_of(Schedule, "Schedule.cosine()")("schedule", schedule)
        position = java_class("kindling.optim.Schedule").Position.of(
            whole("step", step), whole("total_steps", total_steps)
        )
        self._java_obj.follow(rates._java(), position)

    def checkpoint(self) -> None:
        """Writes the parameters and their state to the context's checkpoint folder.

        After a lost executor, only the steps since then are computed again.
        """
        call(self._java_obj, "checkpoint")


class LbfgsResult(NamedTuple):
    """``stop`` is ``"converged"``, ``"no_progress"`` or ``"max_iterations"``."""

    loss: float
    iterations: int
    evaluations: int
    stop: str


def lbfgs(
    parameters: Sequence[DistributedTensor],
    loss: Callable[[], DistributedTensor],
    *,
    max_iterations: int | None = None,
    history: int | None = None,
    tolerance: float | None = None,
) -> LbfgsResult:
    """Minimizes a one-element loss, and leaves the parameters at the best point.

    Args:
        parameters: The tensors to change. They require gradients from now on.
        loss: Gives the loss of the parameters' present values.
        max_iterations: 100 unless given.
        history: How many steps it remembers; 10 unless given.
        tolerance: It stops when a step lowers the loss by less than this share, or the
            gradient has fallen to this share of the first; 1e-9 unless given.
    """
    settings = java_class("kindling.optim.Lbfgs").defaults()
    if max_iterations is not None:
        settings = settings.maxIterations(whole("max_iterations", max_iterations))
    if history is not None:
        settings = settings.history(whole("history", history))
    if tolerance is not None:
        settings = settings.tolerance(real("tolerance", tolerance))
    given = [parameters] if isinstance(parameters, DistributedTensor) else parameters
    search = Call()

    def evaluate(_: object) -> None:
        with recording(True):
            search.java.setLoss(java_tensor("the loss", loss()))

    found = search.run(
        java_class(_JAVA_CLASS)._java_lang_class,
        "minimize",
        settings,
        [java_tensor("a parameter", x) for x in given],
        [],
        search.java.loss(),
        listeners={"loss": evaluate},
    )
    stop = found.stop().name().lower()
    return LbfgsResult(found.loss(), found.iterations(), found.evaluations(), stop)
