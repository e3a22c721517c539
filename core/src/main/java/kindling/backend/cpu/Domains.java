package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.cpu.simd.ChannelLoops;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.ScoreLoops;
import kindling.backend.cpu.simd.VectorChannelLoops;
import kindling.backend.cpu.simd.VectorScoreLoops;
import kindling.backend.cpu.simd.VectorWinogradLoops;
import kindling.backend.cpu.simd.WinogradLoops;

/** The three domains, and which dtypes compute in each. */
final class Domains {
  static final FloatDomain FLOAT = Provider.isVector() ? VectorDomain.create() : new FloatDomain();
  static final DoubleDomain DOUBLE = new DoubleDomain();
  static final LongDomain LONG = new LongDomain();

  static final ChannelLoops CHANNELS =
      Provider.isVector() ? VectorChannelLoops.create() : new ChannelLoops();
  static final WinogradLoops WINOGRAD =
      Provider.isVector() ? VectorWinogradLoops.create() : new WinogradLoops();

  static final ScoreLoops SCORES =
      Provider.isVector() ? VectorScoreLoops.create() : new ScoreLoops();

  private Domains() {}

  static Domain<?> of(DType dtype) {
    return switch (dtype) {
      case F16, BF16, F32 -> FLOAT;
      case F64 -> DOUBLE;
      case BOOL, U8, I32, U32, I64 -> LONG;
    };
  }
}
