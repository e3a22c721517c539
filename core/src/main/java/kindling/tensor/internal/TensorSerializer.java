package kindling.tensor.internal;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.io.IOException;
import kindling.tensor.Tensor;

/**
 * Kryo's way to {@link WireFormat}. Kryo ignores {@code writeReplace}, and would send a view's
 * whole storage.
 */
public final class TensorSerializer extends Serializer<Tensor> {
  @Override
  public void write(Kryo kryo, Output output, Tensor tensor) {
    try {
      WireFormat.write(tensor, output);
    } catch (IOException e) {
      throw new KryoException(e);
    }
  }

  @Override
  public Tensor read(Kryo kryo, Input input, Class<Tensor> type) {
    try {
      return WireFormat.read(input);
    } catch (IOException e) {
      throw new KryoException(e);
    }
  }
}
