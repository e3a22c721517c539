package kindling.spark.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.tensor.IndexedValues;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;

/**
 * A distributed tensor beside the local one that it must equal, and random things to do to both.
 */
record Chain(
    SparkSession spark,
    Random random,
    DistributedTensor far,
    Tensor near,
    String story,
    List<Leaf> leaves) {
  /** An input that requires gradients. Its copy {@code operand} is for use as a local operand. */
  record Leaf(DistributedTensor far, Tensor operand, Tensor near) {}

  /** With no leaves, nothing is recorded. */
  Chain(SparkSession spark, Random random, DistributedTensor far, Tensor near, String story) {
    this(spark, random, far, near, story, null);
  }

  static final int STEPS = 27;

  static Chain start(SparkSession spark, Random random) {
    return new Chain(spark, random, null, null, "").fresh(shape(random));
  }

  static Chain startRecorded(SparkSession spark, Random random) {
    return new Chain(spark, random, null, null, "", new ArrayList<>()).fresh(shape(random));
  }

  private static long[] shape(Random random) {
    return random.longs(1 + random.nextInt(3), random.nextInt(12) == 0 ? 0 : 1, 7).toArray();
  }

  /** Whole numbers make ties. Most are hidden behind a map, so that they move as large ones do. */
  Chain fresh(long... shape) {
    Tensor values =
        Tensor.on(Device.CPU, DType.F64).randint(Rng.of(random.nextLong()), -4, 5, shape);
    DistributedTensor blocks =
        DistributedTensor.of(spark, values, random.longs(shape.length, 1, 7).toArray());
    if (leaves != null) {
      leaves.add(new Leaf(blocks.requireGrad(), values.copy().requireGrad(), values.requireGrad()));
    }
    return new Chain(
        spark,
        random,
        random.nextInt(4) == 0 ? blocks : blocks.mapBlocks(x -> x),
        values,
        blocks.toString(),
        leaves);
  }

  private Chain then(String what, DistributedTensor distributed, Tensor local) {
    return new Chain(
        spark, random, distributed, local, story + " . " + what + " = " + distributed, leaves);
  }

  Chain step(int kind) {
    if (near.dim() == 0 || near.dim() > 4 || near.dtype() != DType.F64) {
      return near.dim() == 0
          ? then("unsqueeze", far.unsqueeze(0), near.unsqueeze(0))
          : then(
              "cast",
              far.flatten(0, near.dim() / 2).to(DType.F64),
              near.flatten(0, near.dim() / 2).to(DType.F64));
    }
    int dim = random.nextInt(2 * near.dim()) - near.dim();
    long size = near.size(dim);
    int[] dims = IntStream.range(0, near.dim()).filter(axis -> random.nextBoolean()).toArray();
    boolean keep = random.nextBoolean();
    String where = kind + " along " + dim + " or " + Arrays.toString(dims);
    return switch (size == 0 || near.numel() == 0 ? kind % 16 : kind) {
      case 0 -> then(where, far.mul(2).abs().clampMax(5L), near.mul(2).abs().clampMax(5L));
      case 1, 2, 3 -> binary(kind);
      case 4 -> then(where, far.sum(dims, keep), near.sum(dims, keep));
      case 5 -> then(where, far.cumsum(dim), near.cumsum(dim));
      case 6 -> {
        List<Integer> axes = new ArrayList<>(IntStream.range(0, near.dim()).boxed().toList());
        Collections.shuffle(axes, random);
        int[] order = axes.stream().mapToInt(axis -> axis).toArray();
        yield then("permute " + axes, far.permute(order), near.permute(order));
      }
      case 7, 8 -> {
        long step = (1 + random.nextInt(3)) * (kind == 7 ? 1L : -1L);
        long start = (random.nextInt(9) - 7L) * Long.signum(step) - (step < 0 ? 1 : 0);
        long stop = (random.nextInt(9) + 1L) * Long.signum(step);
        yield then(
            "slice " + List.of(dim, start, stop, step),
            far.slice(dim, start, stop, step),
            near.slice(dim, start, stop, step));
      }
      case 9 -> {
        long first =
            LongStream.rangeClosed(1, 6)
                .filter(n -> near.numel() % n == 0 && (n == 1 || random.nextBoolean()))
                .max()
                .orElseThrow();
        yield then(
            "reshape",
            far.reshape(first, 1, near.numel() / first),
            near.reshape(first, 1, near.numel() / first));
      }
      case 10 ->
          then(
              where,
              far.unsqueeze(dim).flatten(1).squeeze(),
              near.unsqueeze(dim).flatten(1).squeeze());
      case 11 -> then("rechunk", far.rechunk(random.longs(near.dim(), 1, 7).toArray()), near);
      case 12 -> {
        long[] shape = near.shape();
        shape[Math.floorMod(dim, shape.length)] = random.nextInt(5);
        Chain other = fresh(shape);
        yield then(
            "cat " + other.story,
            DistributedTensor.cat(List.of(other.far, far), dim),
            Tensor.cat(List.of(other.near, near), dim));
      }
      case 13, 14, 15 -> product(kind);
      case 16 -> then(where, far.mean(dims, keep), near.mean(dims, keep));
      case 17 -> then(where, far.variance(dims, 0, keep), near.variance(dims, 0, keep));
      case 18 -> then(where, far.logsumexp(dims, keep), near.logsumexp(dims, keep));
      case 19 ->
          then(where, far.amax(dims, keep).sub(far.amin()), near.amax(dims, keep).sub(near.amin()));
      case 20 ->
          then(
              where,
              far.softmax(dim).add(far.logSoftmax(dim)),
              near.softmax(dim).add(near.logSoftmax(dim)));
      case 21 ->
          then(
              where,
              coarse(far).argmax(dim, keep).add(coarse(far).argmin()),
              coarse(near).argmax(dim, keep).add(coarse(near).argmin()));
      case 22 -> {
        long k = 1L + random.nextInt((int) size);
        // The rounded values, with the slope of the exact ones.
        DistributedIndexedValues found = coarse(far).add(far.sub(far.detach())).topk(k, dim, keep);
        IndexedValues expected = coarse(near).add(near.sub(near.detach())).topk(k, dim, keep);
        yield then(
            where,
            found.values().mul(100).add(found.indices()),
            expected.values().mul(100).add(expected.indices()));
      }
      case 23 -> {
        Tensor index = Tensor.of(random.longs(random.nextInt(9), 0, size).toArray());
        yield then(where, far.indexSelect(dim, index), near.indexSelect(dim, index));
      }
      case 24 ->
          then(
              where,
              DistributedTensor.stack(List.of(far, far.neg()), dim).select(dim, -1),
              Tensor.stack(List.of(near, near.neg()), dim).select(dim, -1));
      case 25 ->
          then(
              where,
              coarse(far).gt(0).all(dims, keep).logicalXor(coarse(far).gt(3).any(dims, keep)),
              coarse(near).gt(0).all(dims, keep).logicalXor(coarse(near).gt(3).any(dims, keep)));
      default ->
          then(
              where,
              coarse(far).to(DType.I32).remainder(2).add(1).prod(dim),
              coarse(near).to(DType.I32).remainder(2).add(1).prod(dim));
    };
  }

  /** Far from every step of the rounding, so that no order depends on the last bits. */
  private static DistributedTensor coarse(DistributedTensor x) {
    return x.add(0.123456).floor();
  }

  private static Tensor coarse(Tensor x) {
    return x.add(0.123456).floor();
  }

  private Chain binary(int kind) {
    long[] shape =
        Arrays.stream(near.shape())
            .skip(random.nextInt(near.dim() + 1))
            .map(size -> random.nextBoolean() ? size : size == 1 ? 3 : 1)
            .toArray();
    Chain other = fresh(shape);
    return switch (kind) {
      case 1 -> then("rsub " + other.story, other.far.sub(far), other.near.sub(near));
      case 2 ->
          then(
              "mul " + other.story,
              far.mul(leaves == null ? other.near : leaves.get(leaves.size() - 1).operand()),
              near.mul(other.near));
      default ->
          then(
              "where " + other.story,
              far.where(other.far.gt(0), other.far),
              near.where(other.near.gt(0), other.near));
    };
  }

  private Chain product(int kind) {
    if (kind == 15 && near.dim() > 1) {
      return then("gram", far.transpose(-1, -2).matmul(far), near.transpose(-1, -2).matmul(near));
    }
    long batch = near.dim() > 2 && near.size(-3) != 1 ? near.size(-3) : 2;
    long inner = near.size(kind == 14 && near.dim() > 1 ? -2 : -1);
    long[] matrix = kind == 14 ? new long[] {batch, 5, inner} : new long[] {batch, inner, 5};
    int rank = 1 + random.nextInt(3);
    Chain other = fresh(rank == 1 ? new long[] {inner} : Arrays.copyOfRange(matrix, 3 - rank, 3));
    return kind == 14
        ? then("after " + other.story, other.far.matmul(far), other.near.matmul(near))
        : then("matmul " + other.story, far.matmul(other.far), near.matmul(other.near));
  }
}
