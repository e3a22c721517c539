package kindling.optim;

import kindling.KindlingException;

/** The schedules that are one formula. They use StrictMath, so every machine gets the same bits. */
final class FormulaSchedules {
  private FormulaSchedules() {}

  record Constant() implements Schedule {
    @Override
    public double factor(Position at) {
      return 1;
    }

    @Override
    public String toString() {
      return "constant()";
    }
  }

  record Stairs(long size, double gamma) implements Schedule {
    Stairs {
      SettingChecks.atLeast(1, "step: the size", size);
      SettingChecks.atLeastZero("step: gamma", gamma);
    }

    @Override
    public double factor(Position at) {
      long drops = at.step() / size;
      return StrictMath.pow(gamma, (double) drops);
    }

    @Override
    public String toString() {
      return "step(" + size + ", " + gamma + ")";
    }
  }

  record Exponential(double gamma) implements Schedule {
    Exponential {
      SettingChecks.atLeastZero("exponential: gamma", gamma);
    }

    @Override
    public double factor(Position at) {
      return StrictMath.pow(gamma, (double) at.step());
    }

    @Override
    public String toString() {
      return "exponential(" + gamma + ")";
    }
  }

  record Linear(double from, double to) implements Schedule {
    Linear {
      SettingChecks.atLeastZero("linear: each factor", from);
      SettingChecks.atLeastZero("linear: each factor", to);
    }

    @Override
    public double factor(Position at) {
      return line(from, to, progress("linear", at));
    }

    @Override
    public String toString() {
      return "linear(" + from + ", " + to + ")";
    }
  }

  record Cosine(double floor) implements Schedule {
    Cosine {
      SettingChecks.share("cosine: the floor", floor);
    }

    @Override
    public double factor(Position at) {
      return wave(1, floor, progress("cosine", at));
    }

    @Override
    public String toString() {
      return "cosine(" + floor + ")";
    }
  }

  static double line(double from, double to, double share) {
    return from * (1 - share) + to * share;
  }

  static double wave(double from, double to, double share) {
    return line(to, from, (1 + StrictMath.cos(Math.PI * share)) / 2);
  }

  private static double progress(String schedule, Schedule.Position at) {
    return Math.min(1, (double) at.step() / (double) length(schedule, at));
  }

  /** At least one, even where a warm-up has taken the whole fit. */
  static long length(String schedule, Schedule.Position at) {
    if (at.totalSteps().isEmpty()) {
      throw new KindlingException(
          schedule
              + ": this schedule needs a length, and the total number of steps is not known here; give it one with over(steps)");
    }
    return Math.max(1, at.totalSteps().getAsLong());
  }
}
