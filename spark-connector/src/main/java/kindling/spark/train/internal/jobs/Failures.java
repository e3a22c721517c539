package kindling.spark.train.internal.jobs;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.io.ObjectStreamException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import kindling.KindlingException;
import kindling.spark.internal.JobErrors;
import kindling.train.internal.ShardMeasures;

/** Carries errors from executors to the caller, each as one exception with its cause. */
public final class Failures {
  private Failures() {}

  public static KindlingException timedOut(String what, Duration limit) {
    return new KindlingException(
        what
            + " for "
            + limit.toMillis() / 1000.0
            + " s; "
            + FitConfig.TIMEOUT
            + " sets this limit");
  }

  public static KindlingException interrupted(InterruptedException e) {
    Thread.currentThread().interrupt();
    return new KindlingException("the fit was interrupted", e);
  }

  /** Spark's calls fail on an interrupted thread, so the interrupt is put aside meanwhile. */
  public static void cleanUp(Runnable work) {
    boolean interrupted = Thread.interrupted();
    try {
      work.run();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  public static KindlingException ofJob(String job, Throwable failure) {
    return failure instanceof InterruptedException e ? interrupted(e) : JobErrors.of(job, failure);
  }

  public static void requireSerializable(ShardMeasures layersLossAndMetrics) {
    try (ObjectOutputStream out = new ObjectOutputStream(OutputStream.nullOutputStream())) {
      out.writeObject(layersLossAndMetrics);
    } catch (IOException e) {
      throw new KindlingException(
          "a layer, the loss or a metric cannot be sent to executors, because it refers to "
              + e.getMessage()
              + "; make that serializable, or define it in a static context",
          e);
    }
  }

  /** The error's text, then the error itself as far as it can be serialized. */
  public static byte[] pack(Throwable error) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(error.toString());
      out.writeObject(error);
    } catch (IOException e) {
      // The stream now records this failure after the text, and the reader meets it there.
    }
    return bytes.toByteArray();
  }

  /** The exception that the local trainer would have thrown, where the driver can load it. */
  public static RuntimeException unpack(byte[] packed) {
    String text = "an unknown error";
    try (ObjectInputStream in = new CallerInput(packed)) {
      text = (String) in.readObject();
      Throwable error = (Throwable) in.readObject();
      return error instanceof RuntimeException e
          ? e
          : new KindlingException("a worker failed: " + text, error);
    } catch (ObjectStreamException | ClassNotFoundException e) {
      return new KindlingException("a worker failed: " + text, e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Also finds the classes of a notebook or application that Kindling's own loader cannot see. */
  private static final class CallerInput extends ObjectInputStream {
    CallerInput(byte[] bytes) throws IOException {
      super(new ByteArrayInputStream(bytes));
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass description)
        throws IOException, ClassNotFoundException {
      try {
        return super.resolveClass(description);
      } catch (ClassNotFoundException e) {
        return Class.forName(
            description.getName(), false, Thread.currentThread().getContextClassLoader());
      }
    }
  }
}
