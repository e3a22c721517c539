package kindling.nn.internal.layers;

import java.util.Optional;
import java.util.stream.LongStream;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/**
 * The dot products of each pair of a row's vectors, or their sum, which is the second-order term of
 * a factorization machine (Rendle, 2010).
 */
public record FieldInteraction(boolean summed, long fields, long width) implements Layer {
  public FieldInteraction {
    LayerChecks.size(type(summed), "width", width);
    if (fields < 2) {
      throw new ShapeException(
          type(summed) + ": fields must be at least 2 to make a pair, not " + fields);
    }
  }

  public static String type(boolean summed) {
    return summed ? "factorizationMachine" : "dotProducts";
  }

  public static FieldInteraction read(boolean summed, Fields json) {
    json.allowOnly("fields", "width");
    return new FieldInteraction(summed, json.integer("fields"), json.integer("width"));
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    long rows = x.size(0);
    if (!x.layout().hasShape(rows, fields * width) && !x.layout().hasShape(rows, fields, width)) {
      throw LayerChecks.mismatch(
          type(summed),
          "[rows, " + fields * width + "] or [rows, " + fields + ", " + width + "]",
          x);
    }
    Tensor vectors = LayerChecks.floating(x).reshape(rows, fields, width);
    if (summed) {
      return vectors.sum(1).square().sub(vectors.square().sum(1)).sum(1).mul(0.5).unsqueeze(1);
    }
    if (fields == 2) {
      return vectors.select(1, 0).mul(vectors.select(1, 1)).sum(1).unsqueeze(1);
    }
    return vectors
        .matmul(vectors.transpose(1, 2))
        .flatten(1)
        .indexSelect(1, pairs().to(x.device()));
  }

  /** The places below the diagonal of a flattened {@code [fields, fields]}, row by row. */
  public Tensor pairs() {
    return Tensor.of(
        LongStream.range(0, fields * fields).filter(at -> at % fields < at / fields).toArray());
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(type(summed));
  }

  @Override
  public String description() {
    return new Description().add("fields", fields).add("width", width).toString();
  }
}
