package kindling.backend.cpu;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * An f32 convolution of few filters and its two gradients, as matrix products on a few unfolded
 * columns at a time. The vectors run along the planes of single channels.
 *
 * <p>The batch is cut into <i>parts</i> of whole images, which threads share out. A part's output
 * positions, image after image, are cut into <i>blocks</i> that stay in the cache once unfolded.
 * Both cuts decide the gradients' rounding, so they follow from the shapes alone.
 */
final class PlanarConvolution {
  /** A part has at least this many positions, so that small images fill the product's tiles. */
  private static final int PART_POSITIONS = 768;

  /** Leaves room in L2 for the product's packed copy of a block. */
  private static final int BLOCK_ELEMENTS = 40 * 1024;

  /** Each block reads the whole weight, which fewer positions than this would not repay. */
  private static final int NARROWEST_BLOCK = 128;

  /** Blocks are a multiple of this wide, as the product's tiles are. */
  private static final int TILE = 64;

  /** Bounds a working array, unless a single filter or weight is larger. */
  private static final int LARGEST_BUFFER = 1 << 23;

  /** The weight's gradient is the sum of at most this many totals, each made by one thread. */
  private static final int TOTALS = 16;

  /** Parts are cut alike, so a few patches serve them all. A large image has too many to keep. */
  private static final int KEPT_PATCHES = 256;

  private final Map<Range, Patches> kept = new ConcurrentHashMap<>();
  private final Strided images;
  private final Strided weight;
  private final Strided maps;
  private final Window window;
  private final int groups;
  private final int area;
  private final int positions;
  private final int taps;

  /** The input channels, the output channels and the length of a filter, in one group. */
  private final int channels;

  private final int filters;
  private final int depth;

  private final int partImages;
  private final int parts;

  /** The most positions in a block. */
  private final int widest;

  /** The distance between the rows of a working matrix: whole tiles, and no power of two. */
  private final int pitch;

  /**
   * Any of the three tensors may be the one to be written. {@code maps} is shaped as the output.
   */
  PlanarConvolution(Strided images, Strided weight, Strided maps, Window window) {
    this.images = images;
    this.weight = weight;
    this.maps = maps;
    this.window = window;
    channels = (int) weight.size(1);
    groups = (int) (images.size(1) / channels);
    filters = (int) (weight.size(0) / groups);
    area = (int) images.count(2, 4);
    positions = (int) maps.count(2, 4);
    taps = (int) window.taps();
    depth = channels * taps;

    partImages = (int) Math.min(images.size(0), (PART_POSITIONS - 1) / Math.max(1, positions) + 1);
    parts = (int) ((images.size(0) - 1) / partImages + 1);
    int rows = Math.max(1, Math.max(depth, filters));
    int fitting = Math.max(NARROWEST_BLOCK, BLOCK_ELEMENTS / rows / TILE * TILE);
    widest =
        Math.max(1, Math.min(Math.min(fitting, partImages * positions), LARGEST_BUFFER / rows));
    pitch = (Gemm.ceilDiv(widest, WeightProducts.TILE.columns) | 1) * WeightProducts.TILE.columns;
  }

  void convolve(@Nullable Strided bias) {
    try (Dense<float[]> x = Dense.of(images);
        Dense<float[]> w = Dense.of(weight);
        Dense<float[]> b = bias == null ? null : Dense.of(bias);
        Dense<float[]> out = Dense.of(maps);
        WeightProducts products =
            new WeightProducts(new Matrix<>(w.values, w.at, depth, 1), groups, filters, depth)) {
      Consumer<Block> work =
          block -> {
            block.unfold(x);
            products.multiply(block.group, block.columns, block.outputs, block.width, pitch);
            block.writeOutputs(b, out);
          };
      Threads.forRanges(parts, grain(), (start, end) -> forEachBlock(start, end, work));
    }
  }

  void imageGradient() {
    try (Dense<float[]> upstream = Dense.of(maps);
        Dense<float[]> w = Dense.of(weight);
        Dense<float[]> out = Dense.of(images);
        WeightProducts products =
            new WeightProducts(new Matrix<>(w.values, w.at, 1, depth), groups, depth, filters)) {
      Consumer<Block> work =
          block -> {
            block.readOutputs(upstream);
            products.multiply(block.group, block.outputs, block.columns, block.width, pitch);
            block.fold(out);
          };
      Threads.forRanges(parts, grain(), (start, end) -> forEachBlock(start, end, work));
    }
  }

  /** Sums the transposed gradient, for which the product turns the outputs and not the columns. */
  void weightGradient() {
    int size = depth * filters;
    long worthwhile = (parts - 1) / grain() + 1;
    int count =
        (int) Math.max(1, Math.min(Math.min(TOTALS, worthwhile), LARGEST_BUFFER / weight.count()));
    try (Dense<float[]> x = Dense.of(images);
        Dense<float[]> upstream = Dense.of(maps);
        Dense<float[]> totals = Dense.allocate(DType.F32, count, groups, depth, filters);
        Dense<float[]> sum = Dense.allocate(DType.F32, groups, depth, filters)) {
      Threads.forEach(
          count,
          total -> {
            float[] sums = totals.values;
            int first = total * groups * size;
            Arrays.fill(sums, first, first + groups * size, 0);
            forEachBlock(
                (long) parts * total / count,
                (long) parts * (total + 1) / count,
                block -> {
                  block.unfold(x);
                  block.readOutputs(upstream);
                  addProducts(block, new Matrix<>(sums, first + block.group * size, filters, 1));
                });
          });
      CpuBackend.INSTANCE.reduce(Reduce.SUM, totals.view, 0, 1, sum.view);
      CpuBackend.INSTANCE.copy(sum.view, transposed(weight));
    }
  }

  /**
   * May spoil the columns. A single filter would leave most of a tile empty, so it goes row by row.
   */
  private void addProducts(Block block, Matrix<float[]> total) {
    if (filters > 1) {
      Gemm.FLOAT.multiply(
          depth,
          filters,
          block.width,
          new Matrix<>(block.columns, 0, pitch, 1),
          new Matrix<>(block.outputs, 0, 1, pitch),
          total,
          total);
      return;
    }
    for (int row = 0; row < depth; row++) {
      Domains.FLOAT.map(
          Binary.MUL, block.columns, row * pitch, block.outputs, 0, block.columns, 0, block.width);
      total.values()[total.offset() + row] += Domains.FLOAT.sum(block.columns, 0, block.width);
    }
  }

  /** A dense weight as {@code [groups, depth, filters]}. */
  private Strided transposed(Strided dense) {
    return dense.with(
        new long[] {groups, depth, filters},
        new long[] {(long) depth * filters, 1, depth},
        dense.layout().offset());
  }

  /** How many parts are worth a thread. */
  private long grain() {
    return ReduceKernels.rowGrain(weight.count() * partImages * positions / Tile.ROWS);
  }

  private void forEachBlock(long firstPart, long endPart, Consumer<Block> work) {
    try (Dense<float[]> columns = Dense.allocate(DType.F32, WeightProducts.padded(depth), pitch);
        Dense<float[]> outputs = Dense.allocate(DType.F32, WeightProducts.padded(filters), pitch)) {
      Block block = new Block(columns.values, outputs.values);
      for (long part = firstPart; part < endPart; part++) {
        int image = (int) (part * partImages);
        int length = (int) Math.min(partImages, images.size(0) - image) * positions;
        for (int start = 0; start < length; start += block.width) {
          block.moveTo(image, start, Math.min(widest, length - start));
          for (block.group = 0; block.group < groups; block.group++) {
            work.accept(block);
          }
        }
      }
    }
  }

  /** Some positions of one image, which are a block's columns from {@code column} on. */
  private record Segment(int image, int from, int length, int column, Patches patches) {}

  private record Range(int from, int length) {}

  /** One thread's place in the batch, and its two working matrices. */
  private final class Block {

    final float[] columns;
    final float[] outputs;
    private final List<Segment> segments = new ArrayList<>();

    int width;
    int group;

    Block(float[] columns, float[] outputs) {
      this.columns = columns;
      this.outputs = outputs;
    }

    void moveTo(int firstImage, int start, int width) {
      this.width = width;
      segments.clear();
      for (int column = 0, length; column < width; column += length) {
        int from = (start + column) % positions;
        length = Math.min(width - column, positions - from);
        int image = firstImage + (start + column) / positions;
        segments.add(new Segment(image, from, length, column, patches(new Range(from, length))));
      }
    }

    private Patches patches(Range range) {
      Patches patches = kept.get(range);
      if (patches == null) {
        patches =
            new Patches(
                window,
                (int) images.size(2),
                (int) images.size(3),
                range.from(),
                range.from() + range.length(),
                pitch,
                true);
        if (kept.size() < KEPT_PATCHES) {
          kept.put(range, patches);
        }
      }
      return patches;
    }

    void unfold(Dense<float[]> x) {
      for (Segment segment : segments) {
        int plane = x.at + firstPlane(segment, channels) * area;
        for (int c = 0; c < channels; c++, plane += area) {
          segment.patches().unfold(x.values, plane, columns, c * taps * pitch + segment.column());
        }
      }
    }

    /** Clears each plane when it first comes to it. */
    void fold(Dense<float[]> out) {
      for (Segment segment : segments) {
        int plane = out.at + firstPlane(segment, channels) * area;
        if (segment.from() == 0) {
          Arrays.fill(out.values, plane, plane + channels * area, 0);
        }
        for (int c = 0; c < channels; c++, plane += area) {
          segment.patches().fold(columns, c * taps * pitch + segment.column(), out.values, plane);
        }
      }
    }

    void readOutputs(Dense<float[]> upstream) {
      for (Segment segment : segments) {
        int from = upstream.at + firstPlane(segment, filters) * positions + segment.from();
        for (int f = 0; f < filters; f++, from += positions) {
          System.arraycopy(
              upstream.values, from, outputs, f * pitch + segment.column(), segment.length());
        }
      }
    }

    void writeOutputs(@Nullable Dense<float[]> bias, Dense<float[]> out) {
      for (Segment segment : segments) {
        int to = out.at + firstPlane(segment, filters) * positions + segment.from();
        for (int f = 0; f < filters; f++, to += positions) {
          int from = f * pitch + segment.column();
          if (bias == null) {
            System.arraycopy(outputs, from, out.values, to, segment.length());
          } else {
            float shift = bias.values[bias.at + group * filters + f];
            Domains.FLOAT.shiftAndScale(outputs, from, shift, 1, out.values, to, segment.length());
          }
        }
      }
    }

    private int firstPlane(Segment segment, int planesInGroup) {
      return (segment.image() * groups + group) * planesInGroup;
    }
  }
}
