package kindling.spark.tensor;

import com.esotericsoftware.kryo.Kryo;
import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.spark.tensor.internal.BroadcastNetwork;
import kindling.spark.tensor.internal.fusion.RecordedBlock;
import kindling.tensor.Conv;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;
import kindling.train.internal.Fingerprint;
import org.apache.spark.serializer.KryoRegistrator;

/**
 * For {@code spark.kryo.registrator}. It is needed only where {@code
 * spark.kryo.registrationRequired} is on: Kindling's types bring their serializers with them.
 */
public final class KindlingRegistrator implements KryoRegistrator {
  /** Named, because they lie in packages that this one must not depend on. */
  private static final List<String> NAMED =
      List.of("kindling.spark.train.internal.data.PartitionDigest");

  @Override
  public void registerClasses(Kryo kryo) {
    List.of(
            Tensor.class,
            Tensor[].class,
            Tensor[][].class,
            BlockIndex.class,
            BlockIndex[].class,
            RecordedBlock.class,
            Network.class,
            NamedTensors.class,
            Device.class,
            DType.class,
            Conv.class,
            Pool.class,
            Fingerprint.class,
            long[][].class,
            double[][].class,
            Object[].class,
            BroadcastNetwork.Copies.class)
        .forEach(kryo::register);
    for (String name : NAMED) {
      try {
        kryo.register(Class.forName(name, false, KindlingRegistrator.class.getClassLoader()));
      } catch (ClassNotFoundException e) {
        throw new LinkageError("Kindling's jar lacks " + name, e);
      }
    }
  }
}
