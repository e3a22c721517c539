package kindling.tensor.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.Arrays;
import kindling.Device;
import kindling.ShapeException;
import kindling.backend.Strided;
import kindling.tensor.Tensor;

/** Some rows of tensors on one device, to be read and written back. No row is chosen twice. */
public final class ChosenRows {
  private final Tensor index;

  public ChosenRows(long[] ids, Device device) {
    index = Tensor.wrap(ids).to(device);
  }

  public Tensor read(Tensor table) {
    return table.indexSelect(0, index);
  }

  /** Touches no other row. The rows were read from this table, or from one of its size. */
  public void write(Tensor rows, Tensor table) {
    Strided out = TENSORS.data(table);
    long[] along = new long[table.dim()];
    Arrays.setAll(along, axis -> axis == 0 ? index.numel() : 1);
    Strided places = TENSORS.data(index.reshape(along).expand(rows.shape()));
    out.backend()
        .scatter(
            TENSORS.data(rows),
            0,
            places,
            false,
            out,
            id -> new ShapeException("there is no row " + id.integer()));
    out.storage().markWritten();
  }
}
