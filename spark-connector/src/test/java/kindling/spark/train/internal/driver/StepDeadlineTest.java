package kindling.spark.train.internal.driver;

import static java.time.Duration.ofNanos;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;

class StepDeadlineTest {
  @Test
  void itStartsAtTenStepsWithinTheSettings() {
    assertEquals(30, new StepDeadline(ofNanos(30), ofNanos(600), 1).nanos());
    assertEquals(70, new StepDeadline(ofNanos(30), ofNanos(600), 7).nanos());
    assertEquals(300, new StepDeadline(ofNanos(30), ofNanos(600), 100).nanos());
  }

  @Test
  void onlyWorkersWhoCameBackTakeItPastHalfTheTimeout() {
    StepDeadline deadline = new StepDeadline(ofNanos(30), ofNanos(600), 0);
    long worker = 0;
    for (int expected : new int[] {60, 120, 240, 300, 300, 300}) {
      deadline.missedBy(List.of(++worker));
      assertEquals(expected, deadline.nanos());
    }
    deadline.noteReturns(late -> late <= 3);
    assertEquals(300, deadline.nanos());
    deadline.noteReturns(late -> late <= 4);
    assertEquals(480, deadline.nanos());
  }
}
