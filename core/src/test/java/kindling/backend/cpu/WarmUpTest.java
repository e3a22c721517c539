package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.function.IntConsumer;
import kindling.backend.cpu.gemm.FloatTile6x2;
import kindling.backend.cpu.gemm.FloatTile6x4;
import kindling.backend.cpu.simd.Provider;
import org.junit.jupiter.api.Test;

class WarmUpTest {
  /** The loops run on a thread of their own, where a failure would not fail a fit's test. */
  @Test
  void everyTileIsWarmedWithinItsArraysWhateverThisMachineUses() {
    assumeTrue(Provider.isVector());
    List<IntConsumer> loops = WarmUp.loops(List.of(new FloatTile6x4(), new FloatTile6x2()));
    assertEquals(WarmUp.loops(List.of()).size() + 2 * 6, loops.size());
    for (IntConsumer loop : loops) {
      assertDoesNotThrow(() -> loop.accept(0));
      assertDoesNotThrow(() -> loop.accept(WarmUp.LENGTH));
    }
  }
}
