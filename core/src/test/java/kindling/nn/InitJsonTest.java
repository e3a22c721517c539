package kindling.nn;

import static kindling.nn.Layers.*;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.FormatException;
import org.junit.jupiter.api.Test;

class InitJsonTest {
  @Test
  void aDescriptionKeepsHowEveryKindOfLayerDrawsItsFirstValues() {
    Init bias = Init.uniform(0.1, 0.7);
    Layer[] layers = {
      linear(2, 3).weightInit(Init.glorotUniform().gain(3)).biasInit(bias),
      residual(
          named("inner", conv2d(2, 3, 1).weightInit(Init.kaimingNormal().fanOut()).biasInit(bias))),
      batchNorm(2).weightInit(Init.zeros()).biasInit(bias),
      layerNorm(2).weightInit(Init.normal(1, 2)).biasInit(bias),
      groupNorm(1, 2).weightInit(bias).biasInit(bias),
      rmsNorm(2).weightInit(bias),
      lstm(2, 3).weightInit(Init.glorotNormal()).biasInit(bias),
      attention(4, 2).weightInit(Init.kaimingUniform()).biasInit(bias),
      transformerBlock(4, 2, 4, true).weightInit(Init.normal(0, 0.02)).biasInit(bias),
      embedding(3, 2).paddingIndex(1).weightInit(Init.ones()),
      hashedEmbedding(3, 2).weightInit(bias),
      positions(3, 2).weightInit(bias)
    };
    Network described = Network.fromJson(5, toJson(sequential(layers)));
    Network.of(5, layers)
        .parameters()
        .forEach(
            (name, weight) ->
                assertArrayEquals(
                    weight.toFloatArray(), described.parameters().get(name).toFloatArray(), name));
    assertFalse(toJson(transformerBlock(4, 2, 4, true)).contains("Init"));
  }

  @Test
  void aLayerWithNoSuchChoiceRefusesIt() {
    String json = "{\"type\": \"relu\", \"weightInit\": {\"type\": \"glorotNormal\"}}";
    String message = assertThrows(FormatException.class, () -> fromJson(json)).getMessage();
    assertTrue(message.contains("takes no \"weightInit\""), message);
  }
}
