package kindling.spark.train;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      local                   |                                                                         | 1
      local[6, 2]             | task.cpus=2                                                             | 3
      local-cluster[3,5,1024] | task.cpus=2                                                             | 6
      yarn                    | executor.instances=10 executor.cores=4                                  | 40
      yarn                    | dynamicAllocation.enabled=true dynamicAllocation.maxExecutors=7         | 7
      spark://127.0.0.1:7077  | cores.max=12 executor.cores=4                                           | 12
      spark://127.0.0.1:7077  |                                                                         | 99
      """)
  void taskSlotsComeFromTheSettingsBeforeTheRegisteredCores(
      String master, String settings, int slots) {
    SparkConf conf = new SparkConf(false).setMaster(master);
    if (settings != null) {
      Arrays.stream(settings.split(" ", -1))
          .map(setting -> setting.split("=", -1))
          .forEach(pair -> conf.set("spark." + pair[0], pair[1]));
    }
    assertEquals(slots, Settings.of(conf, 99).taskSlots());
  }
}
