package kindling.backend.cpu.simd;

import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.NE;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorSpecies;

/** A step of max pooling, under the rules of {@link VectorLoops}. */
public final class VectorWindowLoops {
  private static final VectorSpecies<Float> F = FloatVector.SPECIES_PREFERRED;
  private static final VectorSpecies<Integer> I = F.withLanes(int.class);

  private VectorWindowLoops() {}

  /**
   * Replaces each running maximum, and its position, where the new value is larger or NaN. Returns
   * how many elements it handled; the caller does the rest.
   */
  public static int keepLarger(
      float[] rivals,
      int[] table,
      int row,
      float[] largest,
      int at,
      int[] places,
      int placesAt,
      int n) {
    int body = n & -F.length();
    for (int i = 0; i < body; i += F.length()) {
      FloatVector rival = FloatVector.fromArray(F, rivals, i);
      FloatVector best = FloatVector.fromArray(F, largest, at + i);
      VectorMask<Float> wins = rival.compare(GT, best).or(rival.compare(NE, rival));
      best.blend(rival, wins).intoArray(largest, at + i);
      IntVector.fromArray(I, places, placesAt + i)
          .reinterpretAsFloats()
          .blend(IntVector.fromArray(I, table, row + i).reinterpretAsFloats(), wins)
          .reinterpretAsInts()
          .intoArray(places, placesAt + i);
    }
    return body;
  }
}
