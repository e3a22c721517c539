package kindling.nn;

import com.google.gson.JsonObject;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import kindling.ShapeException;
import kindling.tensor.Tensor;

record Linear(long inFeatures, long outFeatures, boolean bias) implements Layer {
  static final String TYPE = "linear";

  Linear {
    if (inFeatures < 1 || outFeatures < 1) {
      throw new ShapeException(
          "linear: needs at least one input and one output, not "
              + inFeatures
              + " and "
              + outFeatures);
    }
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    if (x.dim() == 1 && inFeatures == 1) {
      // A plain number for each row.
      return forward(pass, x.unsqueeze(1));
    }
    if (x.dim() < 2 || x.size(-1) != inFeatures) {
      throw new ShapeException(
          "linear takes [rows, " + inFeatures + "], not " + Arrays.toString(x.shape()));
    }
    Tensor weight = pass.parameter("weight");
    Tensor input = x.to(weight.dtype());
    return bias ? input.linear(weight, pass.parameter("bias")) : input.linear(weight);
  }

  @Override
  public List<Parameter> parameters() {
    double bound = 1 / Math.sqrt((double) inFeatures);
    Init init = Init.uniform(-bound, bound);
    Parameter weight = Parameter.of("weight", init, outFeatures, inFeatures);
    return bias ? List.of(weight, Parameter.of("bias", init, outFeatures)) : List.of(weight);
  }

  @Override
  public Optional<String> type() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    JsonObject json = new JsonObject();
    json.addProperty("inFeatures", inFeatures);
    json.addProperty("outFeatures", outFeatures);
    json.addProperty("bias", bias);
    return json.toString();
  }
}
