"""Two towers and rankings, in classic sessions and under Spark Connect."""

import math

import pytest
from kindling import nn
from kindling.spark.ml import Ranking, TwoTowerModel, TwoTowerRecommender


def test_two_towers_learn_string_ids_and_are_saved(spark, tmp_path):
    # A user clicks the items whose names end in the same digit.
    clicks = spark.range(96).selectExpr(
        "concat('u', id % 12 DIV 4, id % 4) user", "concat('i', id DIV 48, id % 4) item"
    )
    tower = [nn.hashed_embedding(1000, 8, sparse=True), nn.normalize()]
    TwoTowerRecommender(
        userCols="user",
        userLayers=tower,
        itemCols="item",
        itemLayers=tower,
        temperature=0.2,
        optimizer="rowwise_adagrad",
        learningRate=0.02,
        batchSize=32,
        epochs=5,
    ).save(tmp_path / "stage")
    fitted = TwoTowerRecommender.load(tmp_path / "stage").fit(clicks)
    assert fitted.summary.steps == 15
    fitted.save(tmp_path / "model")
    model = TwoTowerModel.load(tmp_path / "model")
    top = Ranking(2, "user", "item")
    lists = top.recommend(
        model.transform(clicks.select("user").distinct()),
        model.transform(clicks.select("item").distinct()),
    )
    assert top.evaluate(lists, clicks) == (1, 1, 12)


def test_a_ranking_leaves_out_seen_items_and_is_measured(spark):
    users = spark.sql("SELECT 7 user, array(1, 2) taste")
    items = spark.range(5).selectExpr("id item", "array(id, 1) traits")
    top = Ranking(2, "user", "item", "taste", "traits")
    lists = top.recommend(users, items, seen=spark.sql("SELECT 7 user, 3 item"))
    assert lists.collect() == [(7, [(4, 6.0), (2, 4.0)])]
    quality = top.evaluate(lists, spark.sql("SELECT 7 user, explode(array(2, 0)) item"))
    assert quality.recall == 0.5
    assert quality.ndcg == pytest.approx(1 / math.log2(3) / (1 + 1 / math.log2(3)))
    everything = Ranking(2**40, "user", "item", "taste", "traits")
    assert len(everything.recommend(users, items).head().recommendations) == 5
    with pytest.raises(Exception, match='no column "traits"'):
        top.recommend(users, items.drop("traits")).collect()
