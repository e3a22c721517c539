package kindling.spark.tensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.github.luben.zstd.Zstd;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import kindling.DType;
import kindling.KindlingException;
import kindling.io.Npy;
import kindling.spark.Sessions;
import kindling.spark.io.internal.BucketFileSystem;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Stores, sizes and failures. Python's tests compare the formats with NumPy and zarr-python. */
class ArrayFilesTest {
  private static final Tensor VALUES = Tensor.arange(35).reshape(5, 7);
  private static SparkSession spark;

  @TempDir Path folder;

  @BeforeAll
  static void start() {
    spark = Sessions.shared();
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(KindlingException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  private List<String> names() throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
    }
  }

  private DistributedTensor zarr(
      String shape, String chunk, String type, String fill, String codecs) throws IOException {
    Files.writeString(
        folder.resolve("zarr.json"),
        """
        {"zarr_format": 3, "node_type": "array", "shape": %s, "data_type": "%s",
         "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": %s}},
         "chunk_key_encoding": "v2", "fill_value": %s, "codecs": %s}"""
            .formatted(shape, type, chunk, fill, codecs));
    return DistributedTensor.loadZarr(spark, folder.toString());
  }

  @Test
  void everyKindOfStoreGetsTheBytesOfALocalWrite() throws Exception {
    Npy.write(folder.resolve("local"), VALUES);
    DistributedTensor x = DistributedTensor.of(spark, VALUES, 2, 7);
    x.saveNpy(folder + "/in place");
    x.saveNpy("bucket://" + folder + "/copied");
    try (AutoCloseable ignored =
        BucketFileSystem.mount(spark, Map.of("bucket.concatenates", true))) {
      x.saveNpy("bucket://" + folder + "/joined");
    }
    assertEquals(List.of("copied", "in place", "joined", "local"), names());
    for (String name : names()) {
      assertEquals(-1, Files.mismatch(folder.resolve("local"), folder.resolve(name)), name);
    }
    assertRefused("exists already", () -> x.saveNpy(folder + "/local"));
    assertArrayEquals(
        VALUES.toLongArray(),
        DistributedTensor.loadNpy(spark, "bucket://" + folder + "/local", 3, 4)
            .collect()
            .toLongArray());
  }

  @Test
  void aSaveThatFailsLeavesNoArray() throws IOException {
    DistributedTensor failing =
        DistributedTensor.of(spark, VALUES).mapBlocks(block -> block.narrow(0, 0, 9));
    assertRefused("narrow", () -> failing.saveNpy(folder + "/x.npy"));
    assertEquals(List.of(), names());
    assertRefused("narrow", () -> failing.saveZarr(folder + "/x"));
    assertRefused("did not finish", () -> DistributedTensor.loadZarr(spark, folder + "/x"));
    assertRefused("no BF16", () -> failing.to(DType.BF16).saveZarr(folder + "/x"));
  }

  @Test
  void aTaskReadsItsBlockBeyondFourGibibytes() throws IOException {
    String header = "{'descr': '|u1', 'fortran_order': False, 'shape': (70000, 65536), }\n";
    Path file = folder.resolve("sparse.npy");
    try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
      out.write(("\u0093NUMPY\1\0" + (char) header.length() + "\0" + header).getBytes(ISO_8859_1));
      out.seek(out.length() + 70_000L * 65_536 - 2);
      out.write(new byte[] {8, 9});
      DistributedTensor x = DistributedTensor.loadNpy(spark, file.toString(), 4, 32_768);
      Tensor last = x.blocks().lookup(BlockIndex.of(17_499, 1)).get(0);
      assertArrayEquals(new long[] {0, 8, 9}, last.select(0, 3).narrow(0, -3, 3).toLongArray());
      out.setLength(out.length() - 1);
    }
    assertRefused(
        "cut: its shape and dtype take 4587520000 bytes, and it has 4587519999",
        () -> DistributedTensor.loadNpy(spark, file.toString()));
  }

  @Test
  void zarrGoesThroughAStoreThatExecutorsMustShare() throws Exception {
    String uri = "bucket://" + folder + "/x";
    DistributedTensor x = DistributedTensor.of(spark, VALUES, 3, 4);
    x.saveZarr(uri, ZarrCompression.GZIP);
    assertArrayEquals(
        VALUES.toLongArray(), DistributedTensor.loadZarr(spark, uri).collect().toLongArray());
    assertRefused("already", () -> x.saveZarr(uri));
    try (AutoCloseable ignored =
        BucketFileSystem.mount(spark, Map.of("bucket.taskRoot", folder.resolve("elsewhere")))) {
      assertRefused("an executor finds no", () -> DistributedTensor.loadZarr(spark, uri).collect());
      assertRefused("an executor cannot see", () -> x.saveNpy(uri + ".npy"));
    }
  }

  @Test
  void tinyChunksAreGatheredIntoBlocks() throws IOException {
    DistributedTensor x = zarr("[3, 1000]", "[1, 2]", "int8", "-1", "[\"bytes\"]");
    assertArrayEquals(new long[] {2, 1000}, x.blockShape());
    Files.write(folder.resolve("2.499"), new byte[] {5, -6});
    long[] expected = new long[3000];
    Arrays.fill(expected, -1);
    expected[2998] = 5;
    expected[2999] = -6;
    assertArrayEquals(expected, x.collect().toLongArray());
  }

  @Test
  void aChunkOfAnotherSizeIsRefused() throws IOException {
    DistributedTensor x = zarr("[3]", "[4]", "uint8", "0", "[\"bytes\", \"zstd\"]");
    Files.write(folder.resolve("0"), Zstd.compress(new byte[1 << 20]));
    assertRefused("holds more than the 4 bytes", x::collect);
    Files.write(folder.resolve("0"), Zstd.compress(new byte[3]));
    assertRefused("holds less than the 4 bytes", x::collect);
  }

  @Test
  void metadataThatCannotBeRightIsRefused() {
    String bytes = "[\"bytes\"]";
    assertRefused("cannot hold the fill value 128", () -> zarr("[3]", "[3]", "int8", "128", bytes));
    assertRefused("\"endian\" is missing", () -> zarr("[3]", "[3]", "int16", "0", bytes));
    assertRefused("do not suit", () -> zarr("[3]", "[0]", "int8", "0", bytes));
    assertRefused("over 1 GiB", () -> zarr("[2000000000]", "[2000000000]", "uint8", "0", bytes));
    assertRefused("codecs []", () -> zarr("[3]", "[3]", "int8", "0", "[]"));
  }
}
