"""Kindling's Pipeline stages, for classic sessions and for Spark Connect."""

from kindling._bridge import errors
from kindling.nn import Network
from kindling.spark.ml._estimators import NeuralClassifier, NeuralRegressor
from kindling.spark.ml._models import (
    NeuralClassificationModel,
    NeuralRegressionModel,
    TrainingSummary,
)
from kindling.spark.ml._pretrained import Embedder, TextGenerator
from kindling.spark.ml._ranking import Ranking, RankingQuality
from kindling.spark.ml._scoring import NetworkTransformer, register
from kindling.spark.ml._two_towers import TwoTowerModel, TwoTowerRecommender

__all__ = [
    "Embedder",
    "Network",
    "NetworkTransformer",
    "NeuralClassificationModel",
    "NeuralClassifier",
    "NeuralRegressionModel",
    "NeuralRegressor",
    "Ranking",
    "RankingQuality",
    "TextGenerator",
    "TrainingSummary",
    "TwoTowerModel",
    "TwoTowerRecommender",
    "register",
]

# A saved Pipeline may be loaded, and fail, before any stage is made.
errors.install()
