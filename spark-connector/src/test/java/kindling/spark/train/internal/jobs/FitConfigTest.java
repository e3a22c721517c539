package kindling.spark.train.internal.jobs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import kindling.KindlingException;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FitConfigTest {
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
    assertEquals(slots, FitConfig.of(conf(master, settings), 99, 3, FitClock.SYSTEM).taskSlots());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      local-cluster[3,5,1024] |                                        | 2 | 1    | 6
      local-cluster[3,5,1024] |                                        | 2 | 0.25 | 15
      yarn                    | executor.instances=10 executor.cores=8 | 1 | 0.25 | 40
      yarn                    | executor.instances=10 executor.cores=8 | 2 | 0.4  | 40
      yarn                    | executor.instances=10 executor.cores=8 | 5 | 2    | 20
      spark://127.0.0.1:7077  | cores.max=16 executor.cores=4          | 1 | 0.5  | 8
      spark://127.0.0.1:7077  | cores.max=16                           | 1 | 0.5  | 6
      spark://127.0.0.1:7077  |                                        | 4 | 1    | 12
      """)
  void gpuAmountsLimitTheTaskSlots(
      String master, String settings, String perExecutor, String perTask, int slots) {
    SparkConf conf =
        conf(master, settings)
            .set("spark.executor.resource.gpu.amount", perExecutor)
            .set("spark.task.resource.gpu.amount", perTask);
    assertEquals(slots, FitConfig.of(conf, 99, 3, FitClock.SYSTEM).taskSlots());
  }

  @ParameterizedTest
  @ValueSource(strings = {"1.5", "-0.1", "NaN", "half"})
  void aReserveThatIsNoShareIsRefused(String share) {
    SparkConf conf = conf("local", "kindling.gpuReserve=" + share);
    assertEquals(
        "spark.kindling.gpuReserve must be a number from 0 to 1, not " + share,
        assertThrows(KindlingException.class, () -> FitConfig.of(conf, 1, 1, FitClock.SYSTEM))
            .getMessage());
  }

  private static SparkConf conf(String master, String settings) {
    SparkConf conf = new SparkConf(false).setMaster(master);
    if (settings != null) {
      Arrays.stream(settings.split(" ", -1))
          .map(setting -> setting.split("=", -1))
          .forEach(pair -> conf.set("spark." + pair[0], pair[1]));
    }
    return conf;
  }
}
