package kindling.nn;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import kindling.backend.Cell;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.AdaptivePool;
import kindling.nn.internal.layers.BatchEnsemble;
import kindling.nn.internal.layers.BuiltInType;
import kindling.nn.internal.layers.Containers;
import kindling.nn.internal.layers.CrossNetwork;
import kindling.nn.internal.layers.Dropout;
import kindling.nn.internal.layers.Elu;
import kindling.nn.internal.layers.FieldInteraction;
import kindling.nn.internal.layers.IdDropout;
import kindling.nn.internal.layers.LeakyRelu;
import kindling.nn.internal.layers.PiecewiseLinear;
import kindling.nn.internal.layers.Reshape;
import kindling.nn.internal.layers.Softmax;
import kindling.nn.internal.layers.Softplus;
import kindling.nn.internal.layers.Stateless;
import kindling.nn.internal.layers.Transpose;
import kindling.nn.internal.layers.Upsample;
import kindling.nn.internal.layers.WindowPooling;

/** How each built-in layer is built from its description. Saved models depend on these names. */
final class BuiltInTypes {

  private static final Map<String, BuiltInType> TYPES = new TreeMap<>(Containers.types());

  static {
    add(Linear.TYPE, Linear.class, Linear::read);
    add(BatchNorm.TYPE, BatchNorm.class, BatchNorm::read);
    add(LayerNorm.TYPE, LayerNorm.class, LayerNorm::read);
    add(RmsNorm.TYPE, RmsNorm.class, RmsNorm::read);
    add(GroupNorm.TYPE, GroupNorm.class, GroupNorm::read);
    add(Dropout.TYPE, Dropout.class, Dropout::read);
    add(LeakyRelu.TYPE, LeakyRelu.class, LeakyRelu::read);
    add(Elu.TYPE, Elu.class, Elu::read);
    add(Prelu.TYPE, Prelu.class, Prelu::read);
    add(Upsample.TYPE, Upsample.class, Upsample::read);
    add(Softplus.TYPE, Softplus.class, Softplus::read);
    add(Reshape.TYPE, Reshape.class, Reshape::read);
    add(Transpose.TYPE, Transpose.class, Transpose::read);
    add(Embedding.TYPE, Embedding.class, Embedding::read);
    add(HashedEmbedding.TYPE, HashedEmbedding.class, HashedEmbedding::read);
    add(EmbeddingBag.TYPE, EmbeddingBag.class, EmbeddingBag::read);
    add(SparseLinear.TYPE, SparseLinear.class, SparseLinear::read);
    add(IdDropout.TYPE, IdDropout.class, IdDropout::read);
    add(PiecewiseLinear.TYPE, PiecewiseLinear.class, PiecewiseLinear::read);
    TYPES.put(BatchEnsemble.TYPE, new BuiltInType(BatchEnsemble.class, BatchEnsemble::read));
    add(CrossNetwork.TYPE, CrossNetwork.class, CrossNetwork::read);
    for (boolean summed : new boolean[] {false, true}) {
      add(
          FieldInteraction.type(summed),
          FieldInteraction.class,
          json -> FieldInteraction.read(summed, json));
    }
    add(Positions.TYPE, Positions.class, Positions::read);
    add(Attention.TYPE, Attention.class, Attention::read);
    add(TransformerBlock.TYPE, TransformerBlock.class, TransformerBlock::read);
    for (int axes : new int[] {1, 2, 3}) {
      for (boolean transposed : new boolean[] {false, true}) {
        String type = Convolution.type(transposed, axes);
        add(type, Convolution.class, json -> Convolution.read(transposed, axes, json));
      }
      for (boolean max : new boolean[] {false, true}) {
        String type = WindowPooling.type(max, axes);
        add(type, WindowPooling.class, json -> WindowPooling.read(max, axes, json));
        add(
            AdaptivePool.type(max, axes),
            AdaptivePool.class,
            json -> AdaptivePool.read(max, axes, json));
      }
    }
    for (boolean log : new boolean[] {false, true}) {
      add(Softmax.type(log), Softmax.class, json -> Softmax.read(log, json));
    }
    for (boolean mean : new boolean[] {false, true}) {
      add(TimePooling.type(mean), TimePooling.class, json -> TimePooling.read(mean, json));
    }
    for (Cell cell : Cell.values()) {
      add(Recurrent.type(cell), Recurrent.class, json -> Recurrent.read(cell, json));
    }
    for (Stateless layer : Stateless.values()) {
      add(
          layer.typeName().orElseThrow(),
          Stateless.class,
          json -> {
            json.allowOnly();
            return layer;
          });
    }
  }

  private BuiltInTypes() {}

  /** For a layer without children. */
  private static <L extends Layer> void add(String name, Class<L> type, Function<Fields, L> read) {
    TYPES.put(name, new BuiltInType(type, (settings, children) -> read.apply(settings)));
  }

  static Map<String, BuiltInType> byName() {
    return Collections.unmodifiableMap(TYPES);
  }

  /** False for a user's layer, even one that goes by a built-in name. */
  static boolean includes(Layer layer) {
    return layer
        .typeName()
        .map(TYPES::get)
        .filter(type -> type.implementation().isInstance(layer))
        .isPresent();
  }
}
