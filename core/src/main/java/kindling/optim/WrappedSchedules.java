package kindling.optim;

import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.function.LongUnaryOperator;

/**
 * The schedules that wrap another one and change the position that it sees: its length, its unit,
 * or its start after a warm-up.
 */
final class WrappedSchedules {
  private WrappedSchedules() {}

  private interface Clock extends Schedule {
    Schedule inner();

    /** The position as the inner schedule sees it. */
    Position seen(Position at);

    @Override
    default double factor(Position at) {
      return inner().factor(seen(at));
    }

    @Override
    default OptionalDouble momentum(Position at) {
      return inner().momentum(seen(at));
    }
  }

  record Over(Schedule inner, long length) implements Clock {
    Over {
      SettingChecks.atLeast(1, "over: the length", length);
    }

    @Override
    public Position seen(Position at) {
      return Position.of(at.step(), OptionalLong.of(length), at.stepsPerEpoch(), at.losses());
    }

    @Override
    public String toString() {
      return text(inner) + ".over(" + length + ")";
    }
  }

  record InEpochs(Schedule inner) implements Clock {
    @Override
    public Position seen(Position at) {
      at.requireEpochs("inEpochs");
      long epoch = at.stepsPerEpoch();
      // A last epoch that is cut short still counts.
      OptionalLong epochs = total(at, steps -> -Math.floorDiv(-steps, epoch));
      return Position.of(at.step() / epoch, epochs, 1, at.losses());
    }

    @Override
    public String toString() {
      return text(inner) + ".inEpochs()";
    }
  }

  record WarmUp(Schedule inner, long length) implements Clock {
    WarmUp {
      SettingChecks.atLeast(0, "warmUp: the length", length);
    }

    @Override
    public Position seen(Position at) {
      OptionalLong rest = total(at, steps -> Math.max(0, steps - length));
      return Position.of(Math.max(0, at.step() - length), rest, at.stepsPerEpoch(), at.losses());
    }

    @Override
    public double factor(Position at) {
      double risen = Math.min(1, ((double) at.step() + 1) / ((double) length + 1));
      return risen * inner.factor(seen(at));
    }

    @Override
    public String toString() {
      return text(inner) + ".warmUp(" + length + ")";
    }
  }

  private static OptionalLong total(Schedule.Position at, LongUnaryOperator change) {
    return at.totalSteps().stream().map(change).findFirst();
  }

  /**
   * The inner schedule's text, which checkpoints compare. One without a {@code toString} of its own
   * is "custom", since the default differs from run to run.
   */
  private static String text(Schedule schedule) {
    String text = String.valueOf(schedule);
    return text.startsWith(schedule.getClass().getName() + "@") ? "custom" : text;
  }
}
