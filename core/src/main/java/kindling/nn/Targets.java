package kindling.nn;

import java.util.Arrays;
import kindling.DataException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.tensor.Tensor;

/** The handling of shapes that losses share. */
final class Targets {
  private Targets() {}

  static Tensor withoutUnitAxis(Tensor x) {
    return x.dim() > 1 && x.size(-1) == 1 ? x.squeeze(-1) : x;
  }

  static Tensor meanOfEachRow(Tensor losses) {
    return losses.dim() == 1 ? losses : losses.flatten(1).mean(1);
  }

  static KindlingException mismatch(String loss, Tensor output, Tensor target, String rule) {
    if (target.dim() == 2 && target.size(1) == 0) {
      return new DataException(loss + " needs labels, and the data has no column \"label\"");
    }
    return new ShapeException(
        loss
            + ": output "
            + Arrays.toString(output.shape())
            + " and labels "
            + Arrays.toString(target.shape())
            + ": "
            + rule);
  }
}
