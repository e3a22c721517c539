package kindling.nn;

import static kindling.nn.Layers.layerNorm;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.reshape;
import static kindling.nn.Layers.rmsNorm;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Modifier;
import kindling.nn.internal.layers.BuiltInType;
import org.junit.jupiter.api.Test;

class LayerEqualityTest {
  @Test
  void typeAndSettingsCountAndInitsDoNot() {
    Layer zeros = linear(2, 3).weightInit(Init.zeros());
    assertEquals(linear(2, 3), zeros);
    assertEquals(linear(2, 3).hashCode(), zeros.hashCode());
    assertNotEquals(linear(2, 3).bias(false), zeros);
    assertNotEquals(layerNorm(2), rmsNorm(2));
    assertEquals(reshape(2, -1), reshape(2, -1));
    assertEquals("reshape{\"shape\":[2,-1]}", reshape(2, -1).toString());
  }

  /** A compiler infers the superclass for a mix of layers, and refuses one that is not public. */
  @Test
  void noLayerHasASuperclassThatUsersCannotSee() {
    for (BuiltInType type : BuiltInTypes.byName().values()) {
      Class<?> layer = type.implementation();
      assertTrue(Modifier.isPublic(layer.getSuperclass().getModifiers()), layer.getName());
    }
  }
}
