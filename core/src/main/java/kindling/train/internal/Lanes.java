package kindling.train.internal;

import java.io.Serializable;
import java.util.Arrays;
import kindling.DataException;
import kindling.KindlingException;
import kindling.internal.Seeds;
import kindling.nn.internal.Plan;
import kindling.train.Trainer;

/**
 * Which rows each step uses, and which shard holds them; nothing here depends on a cluster.
 *
 * <p>The seed gives each row a position. Position p lies in lane {@code p % batchSize} at depth
 * {@code p / batchSize}, and a step takes one row from each lane. Every epoch reorders each lane
 * within windows of {@link #WINDOW} depths, so a shard, which is a range of lanes, can be read as a
 * stream. Without shuffling, a row's position is its number. A step here is one batch, counted from
 * zero over the whole fit.
 */
public record Lanes(long rows, int batchSize, int shards, long seed, boolean shuffle)
    implements Serializable {
  /** Trained weights depend on it. */
  public static final int WINDOW = 64;

  /** Trained weights depend on this too. */
  private static final int COUPLED_ROWS = 64;

  private static final long POSITIONS = 0;
  private static final long EPOCHS = 1;
  private static final long LAYERS = 2;

  public Lanes {
    if (rows == 0) {
      throw new DataException("there are no rows to train on");
    }
  }

  public static Lanes of(Trainer trainer, long rows, int shards) {
    return new Lanes(rows, (int) trainer.batchSize(), shards, trainer.seed(), trainer.shuffle());
  }

  /** The same batches and shards over other rows, which are taken in order, as for validation. */
  public Lanes inOrder(long otherRows) {
    return new Lanes(otherRows, batchSize, shards, seed, false);
  }

  /**
   * The trainer's shard count, or else {@code slots} as far as the batch size allows. Where rows
   * are coupled, or shards take local steps, the count changes what is learned, so then it does not
   * follow the cluster.
   */
  public static int shardCount(Trainer trainer, Plan plan, int slots) {
    boolean coupled =
        plan.couplesRows()
            || TrainerAccess.TRAINERS.terms(trainer).couplesRows()
            || TrainerAccess.TRAINERS.localSteps(trainer) != null;
    long unset =
        coupled
            ? (trainer.batchSize() + COUPLED_ROWS - 1) / COUPLED_ROWS
            : Math.min(slots, trainer.batchSize());
    int shards = trainer.shards().orElse((int) unset);
    if (shards > trainer.batchSize()) {
      throw new KindlingException(
          shards
              + " shards need a batch size of at least "
              + shards
              + ", not "
              + trainer.batchSize());
    }
    return shards;
  }

  public long stepsPerEpoch() {
    return (rows + batchSize - 1) / batchSize;
  }

  /** The size of a step's batch. A short one uses the first lanes. */
  public int rowsIn(long step) {
    return (int) Math.min(batchSize, rows - step % stepsPerEpoch() * batchSize);
  }

  /** How many shards, from the first on, have rows in a step. */
  public int shardsIn(long step) {
    return shardAt(rowsIn(step) - 1) + 1;
  }

  public int firstLane(int shard) {
    return (int) ((long) shard * batchSize / shards);
  }

  public int width(int shard) {
    return firstLane(shard + 1) - firstLane(shard);
  }

  public int shardAt(long position) {
    return (int) (((position % batchSize + 1) * shards - 1) / batchSize);
  }

  /** How many of a shard's positions come before this one of them. */
  public long indexInShard(long position) {
    int shard = shardAt(position);
    return position / batchSize * width(shard) + position % batchSize - firstLane(shard);
  }

  public long rowsOf(int shard) {
    return rows / batchSize * width(shard)
        + Math.max(0, Math.min(width(shard), rows % batchSize - firstLane(shard)));
  }

  public long positionOf(long row) {
    return shuffle ? new Permutation(rows, Seeds.derive(seed, POSITIONS)).apply(row) : row;
  }

  public long rowAt(long position) {
    return shuffle
        ? new Permutation(rows, Seeds.derive(seed, POSITIONS)).invert(position)
        : position;
  }

  /** The window that a step's rows lie in. */
  public long windowOf(long step) {
    return step % stepsPerEpoch() / WINDOW;
  }

  /** The position that a step takes from each of a shard's lanes. */
  public long[] positions(long step, int shard) {
    int first = firstLane(shard);
    long top = windowOf(step) * WINDOW;
    long turn = step % stepsPerEpoch() - top;
    long epochSeed = Seeds.derive(Seeds.derive(seed, EPOCHS), step / stepsPerEpoch());
    long[] positions = new long[Math.max(0, Math.min(width(shard), rowsIn(step) - first))];
    for (int i = 0; i < positions.length; i++) {
      int lane = first + i;
      long depth = (rows - lane + batchSize - 1) / batchSize;
      long laneSeed = Seeds.derive(epochSeed, top * batchSize + lane);
      long within =
          shuffle ? Permutation.apply(Math.min(WINDOW, depth - top), laneSeed, turn) : turn;
      positions[i] = (top + within) * batchSize + lane;
    }
    return positions;
  }

  /** The number of the row that a step takes from each of a shard's lanes. */
  public long[] rowsAt(long step, int shard) {
    long[] numbers = positions(step, shard);
    Arrays.setAll(numbers, i -> rowAt(numbers[i]));
    return numbers;
  }

  /** The seed of the random numbers that layers draw in a step. */
  long layerSeed(long step) {
    return Seeds.derive(Seeds.derive(seed, LAYERS), step);
  }
}
