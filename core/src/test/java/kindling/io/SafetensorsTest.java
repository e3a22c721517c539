package kindling.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import kindling.DType;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.io.internal.Location;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class SafetensorsTest {
  @TempDir Path folder;
  private Path file;

  @BeforeEach
  void nameTheFile() {
    file = folder.resolve("t.safetensors");
  }

  /** A file by the format's definition. Single quotes in the header stand for double ones. */
  private static byte[] bytes(String header, byte[] data) {
    byte[] text = header.replace('\'', '"').getBytes(UTF_8);
    return ByteBuffer.allocate(8 + text.length + data.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(text.length)
        .put(text)
        .put(data)
        .array();
  }

  private static String entry(String name, String dtype, String shape, String offsets) {
    return "'%s':{'dtype':'%s','shape':[%s],'data_offsets':[%s]}"
        .formatted(name, dtype, shape, offsets);
  }

  private void assertRefused(byte[] content, String problem) throws IOException {
    Files.write(file, content);
    String message = assertThrows(FormatException.class, () -> Safetensors.read(file)).getMessage();
    assertTrue(message.startsWith(file.toString()) && message.contains(problem), message);
  }

  @ParameterizedTest
  @CsvSource({
    "BOOL, 0100, 1, 0",
    "U8, ff02, 255, 2",
    "I32, feffffff03000000, -2, 3",
    "U32, feffffff03000000, 4294967294, 3",
    "I64, feffffffffffffff0000000001000000, -2, 4294967296",
    "F16, 003c00c1, 1, -2.5",
    "BF16, 803f20c0, 1, -2.5",
    "F32, 0000803f000020c0, 1, -2.5",
    "F64, 000000000000f03f00000000000004c0, 1, -2.5"
  })
  void eachDtypeHasTheFormatsBytes(DType dtype, String hex, double first, double second)
      throws IOException {
    byte[] data = HexFormat.of().parseHex(hex);
    String header = "{" + entry("a", dtype.name(), "1,2", "0," + data.length) + "}";
    byte[] expected = bytes(header + " ".repeat(-header.length() & 7), data);
    Safetensors.write(file, Map.of("a", Tensor.of(new double[] {first, second}, 1, 2).to(dtype)));
    assertArrayEquals(expected, Files.readAllBytes(file));
    Tensor read = Safetensors.read(file).get("a");
    assertEquals(dtype, read.dtype());
    assertArrayEquals(new double[] {first, second}, read.toDoubleArray());
  }

  @Test
  void viewsScalarsAndEmptyTensorsKeepTheirNamesAndOrder() {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    tensors.put("z \"é😀\"\n", Tensor.of(new byte[] {1, 2, 3}));
    tensors.put("view", Tensor.randn(Rng.of(1), 300, 200).narrow(0, 7, 250).t());
    tensors.put("empty", Tensor.zeros(3, 0));
    tensors.put("", Tensor.scalar(Double.NaN).to(DType.F64));
    Safetensors.write(file.toString(), tensors);
    Map<String, Tensor> read = Safetensors.read(file.toUri().toString());
    assertEquals(List.copyOf(tensors.keySet()), List.copyOf(read.keySet()));
    tensors.forEach(
        (name, tensor) -> {
          assertArrayEquals(tensor.shape(), read.get(name).shape());
          assertArrayEquals(tensor.toDoubleArray(), read.get(name).toDoubleArray());
        });
  }

  @Test
  void aFileCutAnywhereIsRefused() throws IOException {
    Safetensors.write(file, Map.of("a", Tensor.ones(3), "b", Tensor.ones(2)));
    byte[] whole = Files.readAllBytes(file);
    for (int length = 0; length < whole.length; length++) {
      assertRefused(Arrays.copyOf(whole, length), "the file is cut");
    }
  }

  static Stream<Arguments> badHeaders() {
    String a = entry("a", "F32", "2", "0,8");
    return Stream.of(
        arguments(entry("a", "F64", "2000000000", "0,16000000000"), "cut: tensor \"a\""),
        arguments(entry("a", "F32", "4294967296,2", "0,8"), "8589934592 elements"),
        arguments(entry("a", "F32", "4294967296,4294967296", "0,8"), "over 2^63"),
        arguments(entry("a", "F32", "1000000", "0,8"), "take 4000000 bytes"),
        arguments(entry("a", "F32", "-2", "0,8"), "negative size"),
        arguments(entry("a", "F32", "2.5", "0,8"), "64-bit integers, not [2.5]"),
        arguments(entry("a", "F32", "1,".repeat(64) + "2", "0,8"), "at most 64 dimensions"),
        arguments(entry("a", "F32", "2", "8,0"), "0 <= start <= end"),
        arguments(entry("a", "F32", "2", "0"), "a start and an end"),
        arguments(entry("a", "I16", "4", "0,8"), "not \"I16\""),
        arguments(entry("a", "F32", "1", "4,8"), "must start at 0"),
        arguments(entry("a", "F32", "1", "0,4"), "4 bytes follow"),
        arguments(a + "," + entry("b", "F32", "1", "4,8"), "tensor \"b\" starts at offset 4"),
        arguments(a + "," + a, "\"a\" appears twice"),
        arguments(a + ",'__metadata__':{'k':1}", "\"k\" must be text"),
        arguments(a + "}{", "malformed"),
        arguments(a + ",", "malformed"),
        arguments("'a':{'dtype':'F32'}", "\"shape\" is missing"),
        arguments("'a':3", "must be a JSON object"),
        arguments("'a':" + "[".repeat(100_000), "nested at most 200"),
        arguments("'a':[" + "[],".repeat(2_000_000), "at most 2000000 values"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("badHeaders")
  void anInconsistentHeaderIsRefusedWithItsFault(String entries, String problem)
      throws IOException {
    assertRefused(bytes("{" + entries + "}", new byte[8]), problem);
  }

  @Test
  void anotherKindOfFileIsRefused() throws IOException {
    assertRefused("name,mean,scale\n".getBytes(UTF_8), "is it a safetensors file?");
    assertRefused(new byte[] {1, 0, 0, 0, 0, 0, 0, 0, -1}, "not UTF-8");
  }

  @Test
  void aMissingFileIsNamed() {
    KindlingException e = assertThrows(KindlingException.class, () -> Safetensors.read(file));
    assertEquals(file + ": no such file", e.getMessage());
  }

  @Test
  void aFailedWriteLeavesTheOldFileAndNoOther() throws IOException {
    Safetensors.write(file, Map.of("a", Tensor.scalar(1)));
    for (String name : List.of("__metadata__", "\ud83d")) {
      Map<String, Tensor> tensors = Map.of(name, Tensor.scalar(2));
      assertThrows(FormatException.class, () -> Safetensors.write(file, tensors));
    }
    Location.Content failing =
        out -> {
          out.write(new byte[100_000]);
          throw new IOException("the disk is full");
        };
    assertThrows(IOException.class, () -> Location.of(file).replace(failing));
    assertEquals(1, Safetensors.read(file).get("a").item());
    try (Stream<Path> files = Files.list(folder)) {
      assertEquals(List.of(file), files.toList());
    }
  }
}
