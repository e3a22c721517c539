package kindling.tensor;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import kindling.tensor.internal.WireFormat;

/** What Java serialization writes in a tensor's place. */
final class SerialForm implements Serializable {
  private static final long serialVersionUID = 1;

  private transient Tensor tensor;

  SerialForm(Tensor tensor) {
    this.tensor = tensor;
  }

  private void writeObject(ObjectOutputStream out) throws IOException {
    out.defaultWriteObject();
    WireFormat.write(tensor, out);
  }

  private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
    in.defaultReadObject();
    tensor = WireFormat.read(in);
  }

  private Object readResolve() {
    return tensor;
  }
}
