"""The optimizers. Their options mean what they do in PyTorch."""

from __future__ import annotations

from typing import ClassVar

from kindling._bridge.settings import (
    Checks,
    Setting,
    flag,
    instance_of,
    pair,
    real,
    text,
)


class Optimizer(Setting):
    """An update rule with its settings. It holds no state, so fits can share it."""

    _java_class = "kindling.optim.Optimizer"
    _checks: ClassVar[Checks] = {
        **dict.fromkeys(["learning_rate", "weight_decay", "epsilon"], real),
        **dict.fromkeys(["momentum", "dampening", "alpha"], real),
        **dict.fromkeys(["nesterov", "centered", "row_wise"], flag),
        "betas": pair,
    }

    def group(self, settings: Optimizer, *names: str) -> Optimizer:
        """A copy that leaves some layers or parameters to another optimizer.

        Names are as for ``Network.freeze``, such as ``"head"`` or ``"*.bias"``.
        """
        other = instance_of(Optimizer, "optim.adam(1e-4)")("settings", settings)
        return self._then("group", other, [text("a name", name) for name in names])


def sgd(
    learning_rate: float,
    *,
    momentum: float | None = None,
    dampening: float | None = None,
    nesterov: bool | None = None,
    weight_decay: float | None = None,
) -> Optimizer:
    """Stochastic gradient descent, with no momentum and no decay unless given."""
    return Optimizer._of("sgd", locals(), takes=1)


def adam(
    learning_rate: float,
    *,
    betas: tuple[float, float] | None = None,
    epsilon: float | None = None,
    weight_decay: float | None = None,
) -> Optimizer:
    """Adam, with betas of 0.9 and 0.999. A weight decay is added to the gradient."""
    return Optimizer._of("adam", locals(), takes=1)


def adam_w(
    learning_rate: float,
    *,
    betas: tuple[float, float] | None = None,
    epsilon: float | None = None,
    weight_decay: float | None = None,
) -> Optimizer:
    """Adam with a weight decay (0.01) that shrinks the weights directly."""
    return Optimizer._of("adam_w", locals(), takes=1)


def rms_prop(
    learning_rate: float,
    *,
    alpha: float | None = None,
    epsilon: float | None = None,
    momentum: float | None = None,
    centered: bool | None = None,
    weight_decay: float | None = None,
) -> Optimizer:
    """RMSprop, with an alpha of 0.99 and no momentum unless given."""
    return Optimizer._of("rms_prop", locals(), takes=1)


def adagrad(
    learning_rate: float,
    *,
    epsilon: float | None = None,
    weight_decay: float | None = None,
    row_wise: bool | None = None,
) -> Optimizer:
    """Adagrad. With ``row_wise``, it keeps one number for each row of a table."""
    return Optimizer._of("adagrad", locals(), takes=1)
