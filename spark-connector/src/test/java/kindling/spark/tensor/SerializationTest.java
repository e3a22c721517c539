package kindling.spark.tensor;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.BroadcastBlockId;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** Every type that Spark moves arrives unchanged under each serializer, with no registrator. */
@ParameterizedClass
@ValueSource(strings = {"JavaSerializer", "KryoSerializer"})
class SerializationTest {
  private static SparkSession spark;

  @BeforeParameterizedClassInvocation
  static void start(String serializer) {
    spark =
        Sessions.of(
            "local[2]", Map.of("spark.serializer", "org.apache.spark.serializer." + serializer));
  }

  @AfterParameterizedClassInvocation(injectArguments = false)
  static void stop() {
    spark.stop();
  }

  private final String serializer;

  SerializationTest(String serializer) {
    this.serializer = serializer;
  }

  /** The values, in order, after a broadcast, a shuffle, a serialized cache and a collect. */
  private static <T> List<T> travelled(List<T> values) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    Broadcast<List<T>> broadcast = context.broadcast(new ArrayList<>(values));
    // Tasks would find the driver's own object; without it, they must read the broadcast's bytes.
    SparkEnv.get().blockManager().removeBlock(new BroadcastBlockId(broadcast.id(), ""), false);
    JavaPairRDD<BlockIndex, T> cached =
        context
            .parallelize(IntStream.range(0, values.size()).boxed().toList(), 2)
            .mapToPair(i -> new Tuple2<>(BlockIndex.of(i), broadcast.value().get(i)))
            .sortByKey(true, 3)
            .persist(StorageLevel.MEMORY_ONLY_SER());
    assertEquals(values.size(), cached.count());
    return cached.values().collect();
  }

  private static int size(Object value) {
    return SparkEnv.get().serializer().newInstance().serialize(value, ClassTag.Any()).remaining();
  }

  @Test
  void tensorsAndTransposedViewsOfEveryDtype() {
    assertEquals(serializer, SparkEnv.get().serializer().getClass().getSimpleName());
    List<Tensor> tensors = new ArrayList<>();
    for (DType dtype : DType.values()) {
      Tensor tensor = Tensor.of(new int[] {0, 1, 2, 3, 0, 200}, 2, 3).to(dtype);
      tensors.addAll(List.of(tensor, tensor.t()));
    }
    Iterator<Tensor> arrived = travelled(tensors).iterator();
    for (DType dtype : DType.values()) {
      Tensor plain = arrived.next();
      Tensor transposed = arrived.next();
      boolean flags = dtype == DType.BOOL;
      assertEquals(List.of(dtype, dtype), List.of(plain.dtype(), transposed.dtype()));
      assertArrayEquals(new long[] {2, 3}, plain.shape());
      assertArrayEquals(new long[] {3, 2}, transposed.shape());
      assertArrayEquals(
          flags ? new int[] {0, 1, 1, 1, 0, 1} : new int[] {0, 1, 2, 3, 0, 200},
          plain.toIntArray());
      assertArrayEquals(
          flags ? new int[] {0, 1, 1, 0, 1, 1} : new int[] {0, 3, 1, 0, 2, 200},
          transposed.toIntArray());
    }
  }

  @Test
  void scalarsEmptyTensorsAndExtremeValues() {
    double[] doubles = {-0.0, Double.NaN, Double.NEGATIVE_INFINITY, Double.MIN_VALUE};
    long[] longs = {Long.MIN_VALUE, Long.MAX_VALUE};
    List<Tensor> arrived =
        travelled(
            List.of(Tensor.scalar(2.5), Tensor.zeros(0, 3), Tensor.of(doubles), Tensor.of(longs)));
    assertEquals(0, arrived.get(0).dim());
    assertEquals(2.5, arrived.get(0).item());
    assertArrayEquals(new long[] {0, 3}, arrived.get(1).shape());
    assertArrayEquals(doubles, arrived.get(2).toDoubleArray());
    assertArrayEquals(longs, arrived.get(3).toLongArray());
  }

  @Test
  void namedTensorsKeepTheirOrderAndDtypes() {
    NamedTensors sent =
        NamedTensors.of("z", Tensor.of(new long[] {1, 2}), "a", Tensor.of(new float[] {3, 4}));
    NamedTensors arrived = travelled(List.of(sent)).get(0);
    assertEquals(List.of("z", "a"), arrived.names());
    assertEquals(DType.I64, arrived.get("z").dtype());
    assertArrayEquals(new float[] {3, 4}, arrived.get("a").toFloatArray());
  }

  @Test
  void aNetworkStillPredicts() {
    Network network = Network.of(7, linear(2, 1), relu());
    network.parameters().get("0.weight").copyInPlace(Tensor.of(new float[] {2, -1}));
    network.parameters().get("0.bias").fillInPlace(1);
    Network arrived = travelled(List.of(network)).get(0);
    assertArrayEquals(
        new float[] {3, 0},
        arrived.predict(Tensor.of(new float[] {3, 4, 0, 5}, 2, 2)).toFloatArray());
  }

  @Test
  void blockIndicesAndDevices() {
    List<Object> sent =
        List.of(BlockIndex.of(), BlockIndex.of(1L << 40, 0, 3), Device.CPU, Device.cuda(1));
    assertEquals(sent, travelled(sent));
  }

  @Test
  void aViewSendsOnlyItsOwnElements() {
    Tensor view = Tensor.zeros(1000, 1000).narrow(0, 7, 2).narrow(1, 7, 3);
    assertTrue(size(view) < 200, size(view) + " bytes");
    assertTrue(size(NamedTensors.of("x", view)) < 1000);
  }

  @Test
  void aBlockTakesWithinOnePercentOfItsRawBytes() {
    assertEquals(1 << 20, size(Tensor.zeros(512, 512)), 0.01 * (1 << 20));
  }
}
