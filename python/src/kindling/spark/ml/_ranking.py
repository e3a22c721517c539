"""The best items for every user, and the quality of such lists."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from functools import reduce
from typing import NamedTuple

from pyspark.ml.param import Param, Params
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kindling._bridge.jvm import camel_case, whole
from kindling.spark.ml._scoring import RebuiltTransformer


class RankingQuality(NamedTuple):
    """Recall and NDCG at k, as means over the users who have a held-out item."""

    recall: float
    ndcg: float
    users: int


class RankingRequest(RebuiltTransformer):
    """Calls Java's ``Ranking``. Its Java twin says how the frames travel."""

    settings: Param[str] = Param(Params._dummy(), "settings", "the ranking, as JSON")

    def __init__(self, settings: str | None = None) -> None:
        super().__init__()
        self._wrap(self.uid, locals())


@dataclass(frozen=True)
class Ranking:
    """Lists of ``k`` items, for frames that have these columns.

    An id is a whole number or a string, and an embedding an array or an ML vector.
    """

    k: int
    user_col: str
    item_col: str
    user_embedding_col: str = "userEmbedding"
    item_embedding_col: str = "itemEmbedding"

    def recommend(
        self, users: DataFrame, items: DataFrame, seen: DataFrame | None = None
    ) -> DataFrame:
        """A row for each user, with the best items by dot product as ``recommendations``.

        It leaves out the items that ``seen`` pairs with the user.
        """
        left_out = {} if seen is None else {"seen": seen}
        return self._call(users=users, items=items, **left_out)

    def evaluate(
        self, recommendations: DataFrame, held_out: DataFrame
    ) -> RankingQuality:
        """Measures the lists against pairs that the model has not learned from."""
        return RankingQuality(
            *self._call(lists=recommendations, heldOut=held_out).collect()[0]
        )

    def _call(self, **frames: DataFrame) -> DataFrame:
        settings = {camel_case(name): value for name, value in asdict(self).items()}
        settings["k"] = whole("k", self.k)
        tagged = [
            frame.select(F.lit(name).alias("argument"), F.struct("*").alias(name))
            for name, frame in frames.items()
        ]
        union = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), tagged)
        return RankingRequest(json.dumps(settings)).transform(union)
