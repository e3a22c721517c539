package kindling.spark.table.read;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FileFormatTest {
  @Test
  void messagesListEveryFormatByANameThatIsAccepted() {
    assertEquals(
        List.of(FileFormat.values()),
        Stream.of(FileFormat.NAMES.split(", | or "))
            .map(name -> FileFormat.named(name).orElseThrow())
            .toList());
  }
}
