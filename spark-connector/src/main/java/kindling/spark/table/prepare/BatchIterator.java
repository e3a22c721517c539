package kindling.spark.table.prepare;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Spliterators;
import java.util.function.Function;
import java.util.stream.StreamSupport;

/** Groups rows into batches. Wide rows get smaller batches, which bounds a batch's memory. */
public final class BatchIterator<T> implements Iterator<List<T>> {
  private static final int MOST_ROWS = 1024;
  private static final int MOST_CELLS = 1 << 17;

  private final Iterator<T> rows;
  private final int size;

  public BatchIterator(Iterator<T> rows, int width) {
    this.rows = rows;
    size = Math.max(1, Math.min(MOST_ROWS, MOST_CELLS / width));
  }

  /** Maps an iterator lazily. */
  public static <T, R> Iterator<R> mapped(Iterator<T> all, Function<T, R> function) {
    return StreamSupport.stream(Spliterators.spliteratorUnknownSize(all, 0), false)
        .map(function)
        .iterator();
  }

  @Override
  public boolean hasNext() {
    return rows.hasNext();
  }

  @Override
  public List<T> next() {
    List<T> batch = new ArrayList<>(size);
    do {
      batch.add(rows.next());
    } while (batch.size() < size && rows.hasNext());
    return batch;
  }
}
