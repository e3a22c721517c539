package kindling.spark.ml;

import static kindling.spark.internal.rows.FrameColumns.find;
import static kindling.spark.internal.rows.FrameColumns.named;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.List;
import java.util.Set;
import kindling.DType;
import kindling.DataException;
import kindling.KindlingException;
import kindling.spark.internal.JobErrors;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.ml.internal.TopItems;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Finds the best k items for every user, and measures such lists. An id is a whole number or a
 * string. An item's score is the dot product of its embedding and the user's, in F32.
 */
public final class Ranking {
  private static final String RECOMMENDATIONS = "recommendations";
  private static final Set<DataType> WHOLE_NUMBERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  /**
   * Means over the users who have a held-out item.
   *
   * @param recall the share of a user's held-out items that are among the first k
   * @param ndcg the sum of {@code 1 / log2(1 + place)} over those, divided by the most it could be
   */
  public record Quality(double recall, double ndcg, long users) {}

  private final int k;
  private final String userCol;
  private final String itemCol;
  private final String userEmbeddingCol;
  private final String itemEmbeddingCol;

  private Ranking(
      int k, String userCol, String itemCol, String userEmbeddingCol, String itemEmbeddingCol) {
    this.k = k;
    this.userCol = userCol;
    this.itemCol = itemCol;
    this.userEmbeddingCol = userEmbeddingCol;
    this.itemEmbeddingCol = itemEmbeddingCol;
  }

  /** Lists of k items, for frames that have their ids in these columns. */
  public static Ranking top(int k, String userCol, String itemCol) {
    if (k < 1) {
      throw new KindlingException("a ranking's k must be at least 1, not " + k);
    }
    return new Ranking(
        k, userCol, itemCol, TwoTowerModel.USER_EMBEDDING, TwoTowerModel.ITEM_EMBEDDING);
  }

  /** Columns of arrays or ML vectors; at first {@code userEmbedding} and {@code itemEmbedding}. */
  @CheckReturnValue
  public Ranking embeddingCols(String ofUsers, String ofItems) {
    return new Ranking(k, userCol, itemCol, ofUsers, ofItems);
  }

  /**
   * A row for each user: the id, and {@code recommendations}, an array of the items' ids with their
   * {@code score}, best first. Of items with the same score, the lower id goes first. Where an id
   * has several rows, the best score counts.
   */
  public Dataset<Row> recommend(Dataset<Row> users, Dataset<Row> items) {
    StructType pairs =
        new StructType()
            .add("user", id(users, userCol).dataType())
            .add("item", id(items, itemCol).dataType());
    return recommend(
        users, items, users.sparkSession().createDataFrame(List.<Row>of(), pairs), "user", "item");
  }

  /** The same, without the items that {@code seen} pairs with the user. */
  public Dataset<Row> recommend(Dataset<Row> users, Dataset<Row> items, Dataset<Row> seen) {
    return recommend(users, items, seen, userCol, itemCol);
  }

  private Dataset<Row> recommend(
      Dataset<Row> users, Dataset<Row> items, Dataset<Row> seen, String seenUser, String seenItem) {
    StructField user = id(users, userCol);
    StructField item = id(items, itemCol);
    Dataset<Row> withSeen =
        users
            .select(key(user).as("user"), embedding(users, userEmbeddingCol))
            .join(itemsByUser(seen, seenUser, user, seenItem, item), new String[] {"user"}, "left");
    Dataset<Row> lists =
        TopItems.find(
            k,
            withSeen.withColumnRenamed("user", "id"),
            items.select(key(item).as("id"), embedding(items, itemEmbeddingCol)));
    StructType entry =
        new StructType().add(item.name(), item.dataType()).add("score", DataTypes.FloatType);
    return lists.select(
        named("id").cast(user.dataType()).as(user.name()),
        named("best").cast(DataTypes.createArrayType(entry)).as(RECOMMENDATIONS));
  }

  /**
   * Measures the first k of each list against pairs of users and items that the model has not
   * learned from. A user without a list counts as zero. It also takes the lists of MLlib's ALS.
   */
  public Quality evaluate(Dataset<Row> recommendations, Dataset<Row> heldOut) {
    Row means =
        JobErrors.during("measuring the lists", () -> quality(recommendations, heldOut).head());
    return new Quality(means.getDouble(0), means.getDouble(1), means.getLong(2));
  }

  /** One row with the fields of {@link Quality}. Its means are NaN if nothing is held out. */
  Dataset<Row> quality(Dataset<Row> recommendations, Dataset<Row> heldOut) {
    StructField user = id(recommendations, userCol);
    StructField lists = find(recommendations.schema(), RECOMMENDATIONS);
    if (!(lists.dataType() instanceof ArrayType array
        && array.elementType() instanceof StructType entry)) {
      throw new DataException(
          "column \""
              + lists.name()
              + "\" is "
              + lists.dataType().simpleString()
              + "; it must be an array of structs that have the field \""
              + itemCol
              + "\"");
    }
    StructField item = id(find(entry, itemCol));
    Column firstK =
        functions
            .slice(named(lists.name()).getField(item.name()), 1, k)
            .cast(DataTypes.createArrayType(keyType(item)));
    Dataset<Row> joined =
        itemsByUser(heldOut, userCol, user, itemCol, item)
            .join(
                oneListEach(recommendations.select(key(user).as("user"), firstK.as("listed"))),
                new String[] {"user"},
                "left");
    String hits = "array_intersect(coalesce(listed, array()), items)";
    String gain =
        "aggregate("
            + hits
            + ", 0D, (sum, hit) -> sum + 1 / log2(1 + array_position(listed, hit)))";
    String most =
        "aggregate(sequence(1, least(size(items), "
            + k
            + ")), 0D, (sum, place) -> sum + 1 / log2(1 + place))";
    return joined.selectExpr(
        mean("size(" + hits + ") / size(items)") + " AS recall",
        mean(gain + " / " + most) + " AS ndcg",
        "count(*) AS users");
  }

  /** A list that is repeated counts once, and two different lists for a user are refused. */
  private static Dataset<Row> oneListEach(Dataset<Row> lists) {
    return lists
        .groupBy("user")
        .agg(functions.collect_set("listed").as("lists"))
        .selectExpr(
            "user",
            "IF(size(lists) > 1, raise_error(concat('user ', user, ' has ', size(lists),"
                + " ' different lists; keep one for each user')), get(lists, 0)) AS listed");
  }

  /** Decimals add exactly, so the mean does not depend on the partitions. */
  private static String mean(String value) {
    return "coalesce(double(sum(CAST("
        + value
        + " AS DECIMAL(18, 16)))) / nullif(count(*), 0), double('NaN'))";
  }

  /** Each user with a set of items, from pairs whose ids must be of the given kinds. */
  private static Dataset<Row> itemsByUser(
      Dataset<Row> pairs, String userName, StructField user, String itemName, StructField item) {
    if (userName.equalsIgnoreCase(itemName)) {
      throw new DataException(
          "the ranking has \""
              + userName
              + "\" for both users and items, and a frame of pairs needs a column for each; rename one of them");
    }
    return pairs
        .select(
            keyLike(id(pairs, userName), user).as("user"),
            keyLike(id(pairs, itemName), item).as("item"))
        .where("user IS NOT NULL AND item IS NOT NULL")
        .groupBy("user")
        .agg(functions.collect_set("item").as("items"));
  }

  private static StructField id(Dataset<Row> frame, String name) {
    return id(find(frame.schema(), name));
  }

  static StructField id(StructField field) {
    if (!(field.dataType() instanceof StringType || WHOLE_NUMBERS.contains(field.dataType()))) {
      throw new DataException(
          "column \""
              + field.name()
              + "\" is "
              + field.dataType().simpleString()
              + "; an id must be a whole number or a string");
    }
    return field;
  }

  private static DataType keyType(StructField id) {
    return id.dataType() instanceof StringType ? DataTypes.StringType : DataTypes.LongType;
  }

  private static Column key(StructField id) {
    return named(id.name()).cast(keyType(id));
  }

  private static Column keyLike(StructField id, StructField other) {
    if (!keyType(id).equals(keyType(other))) {
      throw new DataException(
          "column \""
              + id.name()
              + "\" is "
              + id.dataType().simpleString()
              + " in one frame and "
              + other.dataType().simpleString()
              + " in another; cast one of them");
    }
    return key(id);
  }

  private static Column embedding(Dataset<Row> frame, String name) {
    StructField field = find(frame.schema(), name);
    if (new CellEncoder(name, field, DType.F32).rank() != 1) {
      throw new DataException(
          "column \""
              + field.name()
              + "\" is "
              + field.dataType().simpleString()
              + "; an embedding must be an ML vector or a flat array of numbers");
    }
    return StageColumns.doubles(field).cast("array<float>").as("embedding");
  }
}
