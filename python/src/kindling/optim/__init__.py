"""Optimizers, and schedules of their learning rates."""

from kindling.optim._optimizer import Optimizer, adagrad, adam, adam_w, rms_prop, sgd
from kindling.optim._schedule import Schedule

__all__ = ["Optimizer", "Schedule", "adagrad", "adam", "adam_w", "rms_prop", "sgd"]
