package kindling.standin;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs tests in a JVM whose driver is the stand-in: one JVM for an annotated class, and one for
 * each annotated method.
 *
 * <p>All the set-up and tear-down methods run in that JVM, around each test. Constructors, static
 * initializers and sources of arguments run in both JVMs, so they must not ask for a GPU.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(Forwarding.class)
public @interface OnStandIn {
  int devices() default 1;

  /** The compute capability, times ten. */
  int capability() default 90;

  int multiprocessors() default 4;

  /** The memory of each device. */
  int megabytes() default 1024;

  /** The CUDA version that the driver supports, as {@code 1000 * major + 10 * minor}. */
  int driverVersion() default 12000;

  /** Whether a card says that it serves one process at a time. */
  boolean exclusive() default false;

  /** Whether calls are only counted. No kernel runs, and downloads give small positive numbers. */
  boolean dry() default false;

  /** System properties, each as {@code name=value}. */
  String[] properties() default {};

  /** More options for the JVM. */
  String[] flags() default {};
}
