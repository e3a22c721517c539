package kindling.spark.ml;

import java.util.List;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.TextParams;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * How the Python package calls {@link Ranking}, since a Spark Connect client can run no code of
 * ours but a stage's. A stage takes one frame, so each row holds a row of one of the arguments, as
 * a struct under that argument's name, and the column {@code argument} says which.
 */
public final class RankingRequest extends Transformer {
  private static final long serialVersionUID = 1;

  private final String uid;

  public RankingRequest() {
    this(ParamDefaults.uid("rankingRequest"));
  }

  public RankingRequest(String uid) {
    this.uid = uid;
    setDefault(settings(), "");
  }

  @Override
  public String uid() {
    return uid;
  }

  public Param<String> settings() {
    return TextParams.of(this, "settings", "the ranking, as JSON");
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    Fields json = Json.parse(getOrDefault(settings()), "a ranking's settings");
    // Python's integers have no limit, and no list is longer than an array.
    int k = Math.toIntExact(Math.min(json.integer("k"), Integer.MAX_VALUE));
    Ranking ranking =
        Ranking.top(k, json.string("userCol"), json.string("itemCol"))
            .embeddingCols(json.string("userEmbeddingCol"), json.string("itemEmbeddingCol"));
    List<String> given = List.of(data.columns());
    if (given.contains("heldOut")) {
      return ranking.quality(argument(data, "lists"), argument(data, "heldOut"));
    }
    return given.contains("seen")
        ? ranking.recommend(
            argument(data, "users"), argument(data, "items"), argument(data, "seen"))
        : ranking.recommend(argument(data, "users"), argument(data, "items"));
  }

  private static Dataset<Row> argument(Dataset<?> data, String name) {
    return data.where(FrameColumns.named("argument").equalTo(name)).select(name + ".*");
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return transform(SparkSession.active().createDataFrame(List.<Row>of(), schema)).schema();
  }

  @Override
  public boolean hasParam(String name) {
    return ClientParams.named(this, name).isPresent() || super.hasParam(name);
  }

  @Override
  public Param<Object> getParam(String name) {
    return ClientParams.named(this, name).orElseGet(() -> super.getParam(name));
  }

  @Override
  public RankingRequest copy(ParamMap extra) {
    return defaultCopy(extra);
  }
}
