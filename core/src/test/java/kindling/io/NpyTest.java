package kindling.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class NpyTest {
  @TempDir Path folder;
  private Path file;

  @BeforeEach
  void nameTheFile() {
    file = folder.resolve("t.npy");
  }

  /** A file by the format's definition, with its data in hexadecimal. */
  private static byte[] bytes(int version, String header, String data) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.writeBytes("\u0093NUMPY".getBytes(ISO_8859_1));
    out.writeBytes(new byte[] {(byte) version, 0});
    for (int i = 0; i < (version == 1 ? 2 : 4); i++) {
      out.write(header.length() >> (8 * i));
    }
    out.writeBytes(header.getBytes(ISO_8859_1));
    out.writeBytes(HexFormat.of().parseHex(data));
    return out.toByteArray();
  }

  private static String header(String descr, String shape) {
    return "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }";
  }

  private Tensor read(byte[] bytes) throws IOException {
    return Npy.read(Files.write(file, bytes));
  }

  @ParameterizedTest
  @CsvSource({
    "|b1, 01, BOOL, 1",
    "|u1, fe, U8, 254",
    "|i1, fe, I32, -2",
    "<i2, feff, I32, -2",
    ">i2, fffe, I32, -2",
    "<u2, feff, I32, 65534",
    ">i4, fffffffe, I32, -2",
    "<u4, feffffff, U32, 4294967294",
    ">i8, 0000000100000002, I64, 4294967298",
    "<f2, 003e, F16, 1.5",
    ">f2, 3e00, F16, 1.5",
    "<f4, 0000c03f, F32, 1.5",
    ">f8, 3ff8000000000000, F64, 1.5"
  })
  void readsEachDtypeInEitherByteOrder(String descr, String element, DType dtype, double value)
      throws IOException {
    double[] expected = new double[10_000];
    Arrays.fill(expected, value);
    Tensor read = read(bytes(1, header(descr, "(10000,)"), element.repeat(10_000)));
    assertEquals(dtype, read.dtype());
    assertArrayEquals(expected, read.toDoubleArray());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void readsFortranOrderInEachVersion(int version) throws IOException {
    String header = "{\"shape\":(2L,1,3L,),'fortran_order' : True,'descr':'|u1'}  \n";
    Tensor read = read(bytes(version, header, "010402050306"));
    assertArrayEquals(new long[] {2, 1, 3}, read.shape());
    assertArrayEquals(new int[] {1, 2, 3, 4, 5, 6}, read.toIntArray());
  }

  @Test
  void writesAViewInRowMajorOrderAfterAnAlignedHeader() throws IOException {
    Npy.write(file, Tensor.of(new int[] {1, 2, 3, 4}, 2, 2).select(1, 1));
    String header = String.format("%-117s", header("<i4", "(2,)")) + "\n";
    assertArrayEquals(bytes(1, header, "0200000004000000"), Files.readAllBytes(file));
  }

  @ParameterizedTest
  @EnumSource(value = DType.class, names = "BF16", mode = EnumSource.Mode.EXCLUDE)
  void anyShapeComesBackThroughAUri(DType dtype) {
    Tensor x = Tensor.of(IntStream.range(0, 30_000).toArray(), 100, 300).to(dtype);
    String uri = folder.resolve("new folder/t.npy").toUri().toString();
    for (Tensor written : new Tensor[] {x.t(), x.narrow(0, 0, 0), x.select(0, 1).select(0, 1)}) {
      Npy.write(uri, written);
      Tensor read = Npy.read(uri);
      assertEquals(dtype, read.dtype());
      assertArrayEquals(written.shape(), read.shape());
      assertArrayEquals(written.toDoubleArray(), read.toDoubleArray());
    }
  }

  @Test
  void bf16IsRefusedAndTheOldFileStays() {
    Npy.write(file, Tensor.scalar(7));
    Tensor x = Tensor.ones(2).to(DType.BF16);
    String message = assertThrows(FormatException.class, () -> Npy.write(file, x)).getMessage();
    assertTrue(message.startsWith(file + ": NumPy has no BF16"), message);
    assertEquals(7, Npy.read(file).item());
  }

  @Test
  void aMissingFileIsNamed() {
    assertEquals(
        file + ": no such file",
        assertThrows(KindlingException.class, () -> Npy.read(file)).getMessage());
  }

  @Test
  void aFileCutAnywhereIsRefused() {
    byte[] whole = bytes(2, header("<i2", "(2,)"), "01000200");
    for (int length = 0; length < whole.length; length++) {
      assertRefused("cut", Arrays.copyOf(whole, length));
    }
  }

  static Stream<Arguments> faults() {
    String good = header("|u1", "(1,)");
    return Stream.of(
        arguments("not an npy file", "a,b,c\n1,2,3\n".getBytes(ISO_8859_1)),
        arguments("npz", "PK\3\4 and so on".getBytes(ISO_8859_1)),
        arguments("version 4.0", bytes(4, good, "00")),
        arguments("claims 4294967295 bytes", HexFormat.of().parseHex("934e554d50590200ffffffff")),
        arguments("1 bytes follow", bytes(1, good, "0000")),
        arguments("take 16000000000 bytes", bytes(1, header("<f8", "(2000000000,)"), "00")),
        arguments("3000000000 elements", bytes(1, header("|u1", "(3000000000,)"), "")),
        arguments("2^63", bytes(1, header("|u1", "(4294967296, 4294967296)"), "")),
        arguments("at most 64", bytes(1, header("|u1", "(" + "1,".repeat(65) + ")"), "00")),
        arguments("size 1 of its shape", bytes(1, header("|u1", "(1, -1)"), "00")),
        arguments("size 0 of its shape", bytes(1, header("|u1", "(" + "9".repeat(30) + ",)"), "")),
        arguments("'|O' (pickled objects)", bytes(1, header("|O", "(1,)"), "00")),
        arguments("'<u8' (uint64)", bytes(1, header("<u8", "(0,)"), "")),
        arguments("'<c8' (complex", bytes(1, header("<c8", "(0,)"), "")),
        arguments("'|f4'", bytes(1, header("|f4", "(0,)"), "")),
        arguments("structured", bytes(3, good.replace("'|u1'", "[('a', '|u1')]"), "00")),
        arguments("dictionary", bytes(1, "", "")),
        arguments("dictionary", bytes(1, "{'descr': '|u1', 'shape': (1,)}", "00")),
        arguments("dictionary", bytes(1, good.replace("}", "'shape': (1,)}"), "00")),
        arguments("dictionary", bytes(1, good.replace("}", "'extra': True}"), "00")),
        arguments("dictionary", bytes(1, good.replace("False", "'no'"), "00")),
        arguments("dictionary", bytes(1, header("|u1", "(".repeat(9000)), "00")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("faults")
  void aFaultIsNamedWithItsFile(String fault, byte[] bytes) {
    assertRefused(fault, bytes);
  }

  private void assertRefused(String fault, byte[] bytes) {
    String message = assertThrows(FormatException.class, () -> read(bytes)).getMessage();
    assertTrue(message.startsWith(file + ": ") && message.contains(fault), message);
  }
}
