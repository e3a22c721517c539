package kindling.spark.tensor.internal.files;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.Layout;
import kindling.io.internal.ElementFormat;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.ZarrCompression;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import org.jspecify.annotations.Nullable;

/** The chunks of a Zarr array. Each is stored at full size, even where the array ends inside it. */
public final class ZarrArray implements Serializable {
  private static final long serialVersionUID = 1;

  /** Small chunks are gathered into blocks of up to this size, which is the default one. */
  private static final long BLOCK_BYTES = 8L << 20;

  /** A task opens a block's files one after another, so a block must not have too many. */
  private static final long MAX_CHUNKS_IN_BLOCK = 1024;

  /** Names chunks' files, as in {@code c/1/0}, or {@code 1.0} with no prefix. */
  record ChunkKeys(boolean prefixed, String separator) implements Serializable {
    String of(BlockIndex chunk) {
      if (chunk.dim() == 0) {
        return prefixed ? "c" : "0";
      }
      return IntStream.range(0, chunk.dim())
          .mapToObj(axis -> Long.toString(chunk.get(axis)))
          .collect(Collectors.joining(separator, prefixed ? "c" + separator : "", ""));
    }
  }

  private final long[] shape;
  private final long[] chunkShape;
  private final ChunkKeys keys;
  private final ElementFormat format;
  private final ZarrCompression compression;
  private final Tensor fill;

  ZarrArray(
      long[] shape,
      long[] chunkShape,
      ChunkKeys keys,
      ElementFormat format,
      ZarrCompression compression,
      Tensor fill) {
    this.shape = shape;
    this.chunkShape = chunkShape;
    this.keys = keys;
    this.format = format;
    this.compression = compression;
    this.fill = fill;
  }

  public DType dtype() {
    return format.type().dtype;
  }

  /** Blocks of whole chunks. They grow along the last axes first, toward whole rows. */
  public Grid blocks() {
    Grid chunks = new Grid(shape, chunkShape);
    long room =
        Math.min(MAX_CHUNKS_IN_BLOCK, BLOCK_BYTES / dtype().bytes() / chunks.blockElements());
    long[] block = chunks.blockShape();
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      long taken = Math.max(1, Math.min(room, chunks.along(axis)));
      block[axis] *= taken;
      room /= taken;
    }
    return new Grid(shape, block);
  }

  public SparkPath chunkFile(SparkPath folder, BlockIndex chunk) {
    return folder.child(keys.of(chunk));
  }

  /** One of the {@link #blocks}. */
  public Tensor read(SparkPath folder, long[] origin, long[] sizes) {
    Grid chunks = new Grid(sizes, chunkShape);
    Tensor block = RawBytes.allocate(dtype(), sizes);
    boolean anyFound = false;
    for (long number = 0; number < chunks.blocks(); number++) {
      BlockIndex inBlock = chunks.index(number);
      long[] inArray = new long[shape.length];
      Arrays.setAll(inArray, axis -> origin[axis] / chunkShape[axis] + inBlock.get(axis));
      Tensor chunk = readChunk(chunkFile(folder, BlockIndex.of(inArray)), chunks.shapeOf(inBlock));
      chunks.region(block, inBlock).copyInPlace(chunk == null ? fill : chunk);
      anyFound |= chunk != null;
    }
    if (!anyFound) {
      requireVisible(folder);
    }
    return block;
  }

  /** An executor that cannot see the folder would otherwise take every chunk for the fill value. */
  private static void requireVisible(SparkPath folder) {
    try {
      if (!folder.child(ZarrNode.METADATA).opens()) {
        throw new KindlingException(
            folder + ": an executor finds no Zarr array; keep it where all executors can read it");
      }
    } catch (IOException e) {
      throw new KindlingException("cannot read " + folder + ": " + e, e);
    }
  }

  /** The part of a chunk that lies inside the array, or null for an absent one. */
  private @Nullable Tensor readChunk(SparkPath file, long[] sizes) {
    try (InputStream stored = open(file)) {
      if (stored == null) {
        return null;
      }
      try (InputStream in = ZarrCompressors.expanding(compression, stored)) {
        BoxReader reader = new BoxReader(in, format, chunkShape);
        Tensor chunk = reader.read(new long[shape.length], sizes);
        if (!reader.endsWithArray()) {
          throw new FormatException(wrongSize(file, "more"));
        }
        return chunk;
      }
    } catch (EOFException e) {
      throw new FormatException(wrongSize(file, "less"), e);
    } catch (IOException e) {
      throw new KindlingException("cannot read the chunk " + file + ": " + e, e);
    }
  }

  private String wrongSize(SparkPath file, String comparison) {
    return file
        + ": holds "
        + comparison
        + " than the "
        + Layout.of(chunkShape).count() * format.type().bytes
        + " bytes of a chunk of "
        + ZarrMetadata.name(format.type())
        + " "
        + Arrays.toString(chunkShape);
  }

  /** Not through a {@code Location}, which lists the folder whenever a file is absent. */
  private static @Nullable InputStream open(SparkPath file) throws IOException {
    try {
      return file.isLocal()
          ? Files.newInputStream(file.localFile().toPath())
          : file.files().open(file.path());
    } catch (NoSuchFileException e) {
      return null;
    } catch (FileNotFoundException e) {
      // Stores on local disks throw this for a file that may not be read, too.
      if (file.files().exists(file.path())) {
        throw e;
      }
      return null;
    }
  }

  /** Writes a block as a little-endian chunk, padded with the fill value. */
  public void writeChunk(Tensor block, OutputStream out) throws IOException {
    Tensor chunk = block;
    if (!block.layout().hasShape(chunkShape)) {
      chunk = fill.expand(chunkShape).copy();
      new Grid(chunkShape, block.shape())
          .region(chunk, BlockIndex.of(new long[shape.length]))
          .copyInPlace(block);
    }
    ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(chunk.numel() * dtype().bytes()));
    RawBytes.put(chunk.contiguous(), 0, Math.toIntExact(chunk.numel()), bytes);
    out.write(ZarrCompressors.compress(compression, bytes.array()));
  }
}
