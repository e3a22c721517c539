package kindling.backend;

/** A window that slides over the last two axes, the <i>planes</i>, of a tensor. */
public record Window(Slide down, Slide across) {
  public long taps() {
    return down.size() * across.size();
  }
}
