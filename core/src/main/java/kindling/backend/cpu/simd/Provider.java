package kindling.backend.cpu.simd;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import jdk.incubator.vector.FloatVector;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The choice, made once, between the Vector API kernels and their scalar stand-ins. */
public final class Provider {
  private static final Logger LOG = LoggerFactory.getLogger(Provider.class);
  private static final String MODULE = "jdk.incubator.vector";
  private static final int NARROWEST_VECTOR = 128;

  /** The width of the vectors in use, or 0 on the scalar provider. */
  public static final int VECTOR_BITS = chooseWidth();

  private Provider() {}

  /** Whether the Vector API may be used. Without it, no class that names it may be loaded. */
  public static boolean isVector() {
    return VECTOR_BITS > 0;
  }

  /** Whether {@code Math.fma} is one instruction. A JVM that cannot tell is taken to have it. */
  public static boolean hasFma() {
    if (ModuleLayer.boot().findModule("jdk.management").isEmpty()) {
      return true;
    }
    try {
      HotSpotDiagnosticMXBean options =
          ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
      return options == null || Boolean.parseBoolean(options.getVMOption("UseFMA").getValue());
    } catch (IllegalArgumentException notHotSpot) {
      return true;
    }
  }

  private static int chooseWidth() {
    if (!hasFma()) {
      LOG.warn("This JVM has no fused multiply-add instruction: kernels will be very slow.");
    }
    if (ModuleLayer.boot().findModule(MODULE).isEmpty()) {
      LOG.warn("Using slower scalar kernels. Start the JVM with --add-modules={}", MODULE);
      return 0;
    }
    int bits = Preferred.BITS;
    return bits < NARROWEST_VECTOR ? 0 : bits;
  }

  /** A class of its own, so that it is linked only where the module is present. */
  private static final class Preferred {
    static final int BITS = FloatVector.SPECIES_PREFERRED.vectorBitSize();
  }
}
