package kindling.spark.train;

/** The time that a fit's limits count in. Tests give one that they control. */
@FunctionalInterface
interface Clock {
  Clock SYSTEM = System::nanoTime;

  long nanos();
}
