package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.optim.Lbfgs;
import kindling.optim.Optimizer;
import kindling.optim.OptimizerState;
import kindling.optim.Schedule;
import kindling.spark.Sessions;
import kindling.spark.tensor.internal.gradients.BlockUpdate;
import kindling.tensor.Autograd;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Optimizers on blocks, against the same on local tensors. */
@Timeout(120)
class DistributedOptimizerTest {
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.STRICT_KRYO);
  }

  @Test
  void stepsOnBlocksHaveTheLocalOptimizersBits() {
    Optimizer optimizer =
        Optimizer.adamW(0.1)
            .group(Optimizer.adagrad(0.1).rowWise(true), "rows")
            .group(Optimizer.sgd(0.1), "plain");
    Map<String, Tensor> near = new LinkedHashMap<>();
    Map<String, DistributedTensor> far = new LinkedHashMap<>();
    for (String name : List.of("half", "rows", "plain")) {
      near.put(
          name, Tensor.randn(Rng.of(1), 5, 3).to(name.equals("half") ? DType.BF16 : DType.F32));
      far.put(name, DistributedTensor.of(spark, near.get(name), 3, name.equals("rows") ? 3 : 2));
    }
    OptimizerState local = optimizer.start(near);
    DistributedOptimizer blocks = DistributedOptimizer.start(optimizer, far);
    for (int step = 0; step < 3; step++) {
      Tensor gradient = Tensor.randn(Rng.of(10 + step), 5, 3);
      DistributedTensor spread = DistributedTensor.of(spark, gradient);
      if (step > 0) {
        Schedule schedule = new BlockUpdate.Pace(0.5, 0.8);
        local.follow(schedule, Schedule.Position.of(step, 3));
        blocks.follow(schedule, Schedule.Position.of(step, 3));
      }
      local.step(Map.of("half", gradient, "rows", gradient, "plain", gradient));
      blocks.step(Map.of("half", spread, "rows", spread, "plain", spread));
    }
    near.forEach(
        (name, weight) ->
            assertArrayEquals(weight.toFloatArray(), far.get(name).collect().toFloatArray(), name));
  }

  private static List<Tensor> factorized(Path checkpoints, int lossAfter) {
    DistributedFactory factory = DistributedTensor.on(spark, DType.F64).blockShape(4, 3);
    DistributedTensor ratings = factory.randn(Rng.of(1), 8, 3).cache();
    DistributedTensor u = factory.randn(Rng.of(2), 8, 2);
    Tensor v = Tensor.on(Device.CPU, DType.F64).randn(Rng.of(3), 2, 3);
    DistributedOptimizer run =
        DistributedOptimizer.start(Optimizer.adam(0.1), Map.of("u", u), Map.of("v", v));
    for (int step = 0; step < 4; step++) {
      u.matmul(v).sub(ratings).square().mean().backward();
      if (step == lossAfter) {
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .getPersistentRDDs()
            .values()
            .forEach(rdd -> rdd.unpersist(true));
      }
      run.step();
      if (checkpoints != null && step == 0) {
        spark.sparkContext().setCheckpointDir(checkpoints.toString());
        run.checkpoint();
      }
    }
    return List.of(u.collect(), v);
  }

  @Test
  void aFactorizationFollowsTheLocalOneAndKeepsItsBitsThroughALoss(@TempDir Path folder) {
    TensorFactory doubles = Tensor.on(Device.CPU, DType.F64);
    Tensor ratings = doubles.randn(Rng.of(1), 8, 3);
    Map<String, Tensor> near =
        Map.of("u", doubles.randn(Rng.of(2), 8, 2), "v", doubles.randn(Rng.of(3), 2, 3));
    OptimizerState local = Optimizer.adam(0.1).start(near);
    for (int step = 0; step < 4; step++) {
      local.step(
          Autograd.valueAndGrads(
                  near, p -> p.get("u").matmul(p.get("v")).sub(ratings).square().mean())
              .grad());
    }
    List<Tensor> calm = factorized(null, -1);
    assertArrayEquals(near.get("u").toDoubleArray(), calm.get(0).toDoubleArray(), 1e-12);
    assertArrayEquals(near.get("v").toDoubleArray(), calm.get(1).toDoubleArray(), 1e-12);
    List<Tensor> replayed = factorized(folder, 2);
    assertArrayEquals(calm.get(0).toDoubleArray(), replayed.get(0).toDoubleArray());
    assertArrayEquals(calm.get(1).toDoubleArray(), replayed.get(1).toDoubleArray());
  }

  @Test
  void whatWasComputedBeforeAStepKeepsItsValues() {
    DistributedTensor w = DistributedTensor.ones(spark, 3);
    DistributedOptimizer run = DistributedOptimizer.start(Optimizer.sgd(0.25), Map.of("w", w));
    assertThrows(KindlingException.class, run::step);
    DistributedTensor loss = w.matmul(w);
    loss.backward();
    run.step();
    assertEquals(3, loss.item());
    assertEquals(1.5, w.sum().item());
    loss.backward();
    assertEquals(6, w.grad().sum().item());
    w.requireGrad(false);
    assertThrows(KindlingException.class, run::step);
  }

  @Test
  void lbfgsFindsTheMinimumOverBothKindsOfParameter() {
    DistributedTensor target = DistributedTensor.of(spark, Tensor.of(new double[] {1, 2, 6}), 2);
    DistributedTensor w = DistributedTensor.on(spark, DType.F64).blockShape(2).zeros(3);
    Tensor shift = Tensor.of(new double[] {0});
    Lbfgs.Result result =
        DistributedOptimizer.minimize(
            Lbfgs.defaults().tolerance(1e-6),
            List.of(w),
            List.of(shift),
            () -> w.add(shift).sub(target).square().add(w.square()).sum());
    assertEquals(Lbfgs.Stop.CONVERGED, result.stop());
    assertEquals(3, shift.item(), 1e-3);
    assertArrayEquals(new double[] {-1, -0.5, 1.5}, w.collect().toDoubleArray(), 1e-3);
    assertEquals(7, result.loss(), 1e-5);
  }
}
