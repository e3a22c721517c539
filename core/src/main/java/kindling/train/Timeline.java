package kindling.train;

import java.util.OptionalLong;
import java.util.stream.LongStream;
import kindling.train.internal.Lanes;

/**
 * How a fit's steps fall into epochs, and which batches each takes. All are counted from zero over
 * the whole fit.
 *
 * @param total empty where the caller's loop decides
 */
record Timeline(long batchesPerEpoch, long batchesPerStep, OptionalLong total) {
  static Timeline of(Options options, Lanes lanes) {
    Timeline endless =
        new Timeline(lanes.stepsPerEpoch(), options.batchesPerStep(), OptionalLong.empty());
    long ofEpochs =
        options.epochs.isEmpty() && options.maxSteps.isPresent()
            ? Long.MAX_VALUE
            : Math.multiplyExact(endless.stepsPerEpoch(), options.epochs.orElse(1));
    return new Timeline(
        lanes.stepsPerEpoch(),
        options.batchesPerStep(),
        OptionalLong.of(Math.min(ofEpochs, options.maxSteps.orElse(Long.MAX_VALUE))));
  }

  /** With no data there is one epoch, which never ends. */
  static Timeline withoutData(Options options) {
    return new Timeline(Long.MAX_VALUE, options.batchesPerStep(), options.maxSteps);
  }

  long stepsPerEpoch() {
    return (batchesPerEpoch - 1) / batchesPerStep + 1;
  }

  long lastStep() {
    return total.orElse(Long.MAX_VALUE);
  }

  long epochOf(long step) {
    return step / stepsPerEpoch();
  }

  boolean endsEpoch(long step) {
    return (step + 1) % stepsPerEpoch() == 0;
  }

  long firstBatch(long step) {
    return epochOf(step) * batchesPerEpoch + step % stepsPerEpoch() * batchesPerStep;
  }

  LongStream batches(long step) {
    long left = batchesPerEpoch - step % stepsPerEpoch() * batchesPerStep;
    return LongStream.range(firstBatch(step), firstBatch(step) + Math.min(batchesPerStep, left));
  }
}
