package kindling.spark.ml.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The best items for every user. Each task meets one partition of the users with one of the items,
 * multiplies them block by block, and keeps k items for each user. A shuffle then merges those
 * lists. Items are ordered by score and then by id, so the result does not depend on the
 * partitions.
 *
 * <p>What Spark moves is arrays and tuples, which every serializer takes.
 */
public final class TopItems {
  // The scores of a block of users for a block of items take 16 MB.
  private static final int BLOCK_USERS = 4096;
  private static final int BLOCK_ITEMS = 1024;

  /** Of pairs of an id and a score, the best first. */
  private static final Comparator<Tuple2<Object, Float>> ORDER =
      Comparator.<Tuple2<Object, Float>, Float>comparing(Tuple2::_2)
          .reversed()
          .thenComparing(Tuple2::_1, TopItems::compareIds);

  private TopItems() {}

  /**
   * Both frames start with an {@code id}, a long or a string, and an array of floats. The users'
   * third column has the items to leave out, or null. The result has {@code id} and {@code best}.
   */
  public static Dataset<Row> find(int k, Dataset<Row> users, Dataset<Row> items) {
    JavaRDD<Object[]> userBlocks = blocks(users, "user", BLOCK_USERS);
    JavaRDD<Object[]> itemBlocks = blocks(items, "item", BLOCK_ITEMS);
    // Each user gets an empty list too, which is the result if there are no items.
    JavaPairRDD<Object, List<Tuple2<Object, Float>>> empty =
        userBlocks.flatMapToPair(
            block ->
                Arrays.stream(Block.of(block).ids())
                    .map(id -> list(id, Stream.empty()))
                    .iterator());
    JavaRDD<Row> lists =
        userBlocks
            .cartesian(itemBlocks)
            .mapPartitionsToPair(pairs -> new Search(k, pairs))
            .union(empty)
            .reduceByKey((a, b) -> merged(k, a, b), userBlocks.getNumPartitions())
            .map(
                list ->
                    RowFactory.create(
                        list._1(),
                        list._2().stream()
                            .map(item -> RowFactory.create(item._1(), item._2()))
                            .toArray(Row[]::new)));
    StructType entry =
        new StructType()
            .add("id", items.schema().apply("id").dataType())
            .add("score", DataTypes.FloatType);
    return users
        .sparkSession()
        .createDataFrame(
            lists,
            new StructType()
                .add("id", users.schema().apply("id").dataType())
                .add("best", DataTypes.createArrayType(entry)));
  }

  /** Some users or items, with their embeddings one after another. Items have nothing left out. */
  @SuppressWarnings("ArrayRecordComponent") // Blocks are never compared.
  private record Block(Object[] ids, float[] values, Object[][] leftOut) {
    static Block of(Object[] packed) {
      return new Block((Object[]) packed[0], (float[]) packed[1], (Object[][]) packed[2]);
    }

    int width() {
      return values.length / ids.length;
    }

    Tensor embeddings() {
      return Tensor.of(values, ids.length, width());
    }
  }

  /** The shuffle stores the blocks, so that the frame is not computed again for each pairing. */
  private static JavaRDD<Object[]> blocks(Dataset<Row> frame, String kind, int size) {
    int partitions = frame.sparkSession().sparkContext().defaultParallelism();
    // There is a task for each pair of partitions, so neither side has more than there are cores.
    return frame
        .javaRDD()
        .mapPartitions(
            each ->
                Stream.generate(() -> nextBlock(each, kind, size))
                    .takeWhile(block -> ((Object[]) block[0]).length > 0)
                    .iterator())
        .repartition(partitions);
  }

  private static Object[] nextBlock(Iterator<Row> rows, String kind, int size) {
    List<Object> ids = new ArrayList<>();
    List<Object[]> leftOut = new ArrayList<>();
    float[] values = {};
    int width = 0;
    while (ids.size() < size && rows.hasNext()) {
      Row row = rows.next();
      if (row.isNullAt(0)) {
        throw new DataException("the " + kind + "s' ids hold null; drop such rows");
      }
      List<@Nullable Float> embedding = row.isNullAt(1) ? List.of() : row.getList(1);
      if (embedding.isEmpty()) {
        throw new DataException(kind + " " + row.get(0) + " has no embedding; drop such rows");
      }
      if (ids.isEmpty()) {
        width = embedding.size();
        values = new float[Math.multiplyExact(size, width)];
      } else if (embedding.size() != width) {
        throw widthsDiffer(
            kind + " " + ids.get(0), width, kind + " " + row.get(0), embedding.size());
      }
      int at = ids.size() * width;
      for (Float value : embedding) {
        if (value == null || !Float.isFinite(value)) {
          throw new DataException(
              "the embedding of " + kind + " " + row.get(0) + " holds " + value);
        }
        values[at++] = value;
      }
      ids.add(row.get(0));
      leftOut.add(row.size() > 2 && !row.isNullAt(2) ? row.getList(2).toArray() : new Object[0]);
    }
    return new Object[] {
      ids.toArray(), Arrays.copyOf(values, ids.size() * width), leftOut.toArray(Object[][]::new)
    };
  }

  private static DataException widthsDiffer(String one, int width, String other, int otherWidth) {
    return new DataException(
        "the embedding of "
            + one
            + " has "
            + width
            + " values, and that of "
            + other
            + " has "
            + otherWidth);
  }

  /**
   * One task's lists. A block of users keeps its lists for as long as the pairs repeat that block.
   */
  private static final class Search
      implements Iterator<Tuple2<Object, List<Tuple2<Object, Float>>>> {
    private final int k;
    private final Iterator<Tuple2<Object[], Object[]>> pairs;
    private final Deque<BestItems> finished = new ArrayDeque<>();
    private @Nullable Tuple2<Object[], Object[]> waiting;

    Search(int k, Iterator<Tuple2<Object[], Object[]>> pairs) {
      TaskThreads.limit();
      this.k = k;
      this.pairs = pairs;
      waiting = pairs.hasNext() ? pairs.next() : null;
    }

    @Override
    public boolean hasNext() {
      return !finished.isEmpty() || waiting != null;
    }

    @Override
    public Tuple2<Object, List<Tuple2<Object, Float>>> next() {
      if (finished.isEmpty() && waiting != null) {
        search(waiting._1());
      }
      BestItems best = finished.remove();
      return list(best.user, best.kept.stream().sorted(ORDER));
    }

    private void search(Object[] packed) {
      Block users = Block.of(packed);
      Tensor embeddings = users.embeddings();
      BestItems[] lists = new BestItems[users.ids().length];
      Arrays.setAll(lists, user -> new BestItems(k, users.ids()[user], users.leftOut()[user]));
      while (waiting != null && waiting._1() == packed) {
        Block items = Block.of(waiting._2());
        if (users.width() != items.width()) {
          throw widthsDiffer(
              "user " + users.ids()[0], users.width(), "item " + items.ids()[0], items.width());
        }
        float[] scores = embeddings.matmul(items.embeddings().t()).toFloatArray();
        for (int user = 0; user < lists.length; user++) {
          lists[user].offer(items.ids(), scores, user * items.ids().length);
        }
        waiting = pairs.hasNext() ? pairs.next() : null;
      }
      finished.addAll(Arrays.asList(lists));
    }
  }

  /** One user's best items so far. */
  private static final class BestItems {
    final Object user;
    final PriorityQueue<Tuple2<Object, Float>> kept = new PriorityQueue<>(ORDER.reversed());
    private final int k;
    private final Set<Object> leftOut;
    private final Map<Object, Tuple2<Object, Float>> keptById = new HashMap<>();
    private float least = Float.NEGATIVE_INFINITY;

    BestItems(int k, Object user, Object[] leftOut) {
      this.k = k;
      this.user = user;
      this.leftOut = new HashSet<>(Arrays.asList(leftOut));
    }

    void offer(Object[] items, float[] scores, int start) {
      for (int item = 0; item < items.length; item++) {
        // Adding zero turns -0 into 0, which ties with it.
        float score = scores[start + item] + 0f;
        if (!Float.isFinite(score)) {
          throw new DataException(
              "the score of user "
                  + user
                  + " for item "
                  + items[item]
                  + " overflows F32; scale the embeddings down");
        }
        if (score >= least && !leftOut.contains(items[item])) {
          keep(new Tuple2<>(items[item], score));
        }
      }
    }

    /** An item that the frame has twice keeps its better score, whichever row comes first. */
    private void keep(Tuple2<Object, Float> item) {
      Tuple2<Object, Float> earlier = keptById.get(item._1());
      if (earlier != null) {
        if (earlier._2() >= item._2()) {
          return;
        }
        kept.remove(earlier);
      }
      keptById.put(item._1(), item);
      kept.add(item);
      if (kept.size() > k) {
        keptById.remove(kept.remove()._1());
        least = kept.element()._2();
      }
    }
  }

  private static Tuple2<Object, List<Tuple2<Object, Float>>> list(
      Object user, Stream<Tuple2<Object, Float>> items) {
    return new Tuple2<>(user, items.collect(Collectors.toCollection(ArrayList::new)));
  }

  /** An item that is in both lists is kept once. */
  private static List<Tuple2<Object, Float>> merged(
      int k, List<Tuple2<Object, Float>> a, List<Tuple2<Object, Float>> b) {
    Set<Object> taken = new HashSet<>();
    return Stream.concat(a.stream(), b.stream())
        .sorted(ORDER)
        .filter(item -> taken.add(item._1()))
        .limit(k)
        .collect(Collectors.toCollection(ArrayList::new));
  }

  private static int compareIds(Object a, Object b) {
    return a instanceof Long number
        ? number.compareTo((Long) b)
        : ((String) a).compareTo((String) b);
  }
}
