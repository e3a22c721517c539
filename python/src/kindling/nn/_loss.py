"""The built-in losses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from kindling._bridge.jvm import whole
from kindling._bridge.settings import Checks, Setting, flag, real, reals
from kindling.nn._torch import torch_side


class Loss(Setting):
    """How wrong a network's output is. Each loss means what PyTorch's does."""

    _java_class = "kindling.nn.Loss"
    _checks: ClassVar[Checks] = {
        **dict.fromkeys(["delta", "label_smoothing", "temperature"], real),
        **dict.fromkeys(["class_weights", "positive_weight"], reals),
        **dict.fromkeys(["soft_labels", "log_target", "normalize", "log_q"], flag),
        "ignore_index": whole,
    }

    @staticmethod
    def from_torch(
        function: Callable[[Any, Any], Any], output: Any, target: Any
    ) -> Loss:
        """A loss that is written in PyTorch, traced on a few outputs and their labels.

        The function gives each row's loss, or the mean of those. It needs a session.
        """
        model = torch_side("losses").encoded(function, output, target)
        return _TracedLoss.__new__(_TracedLoss)._then("of", model)

    @staticmethod
    def mse() -> Loss:
        """The mean squared difference."""
        return Loss._of("mse", {})

    @staticmethod
    def l1() -> Loss:
        """The mean absolute difference."""
        return Loss._of("l1", {})

    @staticmethod
    def huber(*, delta: float | None = None) -> Loss:
        """Half the squared difference up to ``delta`` (1), and a line beyond it."""
        return Loss._of("huber", locals())

    @staticmethod
    def cross_entropy(
        *,
        class_weights: ArrayLike | None = None,
        ignore_index: int | None = None,
        label_smoothing: float | None = None,
        soft_labels: bool | None = None,
    ) -> Loss:
        """For logits with the classes last, and whole-number labels from zero.

        Args:
            class_weights: One weight for each class.
            ignore_index: The label that does not count; -100 unless given.
            label_smoothing: The share of each label that goes to all classes alike.
            soft_labels: Whether the target holds each class's probability.
        """
        return Loss._of("cross_entropy", locals())

    @staticmethod
    def next_token() -> Loss:
        """For logits ``[rows, steps, vocabulary]``, which must predict the next ids.

        It needs no labels, and ignores padding. Its exponential is the perplexity.
        """
        return Loss._of("next_token", {})

    @staticmethod
    def nll(
        *, class_weights: ArrayLike | None = None, ignore_index: int | None = None
    ) -> Loss:
        """As :meth:`cross_entropy`, for outputs that are log-probabilities."""
        return Loss._of("nll", locals())

    @staticmethod
    def binary_cross_entropy() -> Loss:
        """For outputs that are probabilities, and labels from 0 to 1."""
        return Loss._of("binary_cross_entropy", {})

    @staticmethod
    def binary_cross_entropy_with_logits(
        *, positive_weight: ArrayLike | None = None
    ) -> Loss:
        """For outputs that are logits, and labels from 0 to 1.

        ``positive_weight`` multiplies the loss of a yes: one number, or one an output.
        """
        return Loss._of("binary_cross_entropy_with_logits", locals())

    @staticmethod
    def kl_divergence(*, log_target: bool | None = None) -> Loss:
        """For outputs that are log-probabilities, and targets that are probabilities.

        With ``log_target``, the targets are log-probabilities too.
        """
        return Loss._of("kl_divergence", locals())

    @staticmethod
    def in_batch_softmax(
        *,
        temperature: float | None = None,
        normalize: bool | None = None,
        log_q: bool | None = None,
    ) -> Loss:
        """For two towers, whose embeddings lie side by side in the output.

        Each row's first embedding must pick its own second one from among all rows'.

        Args:
            temperature: What the dot products are divided by.
            normalize: Whether embeddings are scaled to length one.
            log_q: Whether to correct for popular items. The output then has one more
                column, its last: how often the row's item occurs in the data.
        """
        return Loss._of("in_batch_softmax", locals())


class _TracedLoss(Loss):
    _java_class = "kindling.onnx.internal.network.OnnxLoss"

    def __repr__(self) -> str:
        return "Loss.from_torch(...)"
