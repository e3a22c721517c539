package kindling.backend.checks;

import static java.util.Objects.requireNonNull;
import static kindling.backend.checks.Closeness.EXACT;
import static kindling.backend.checks.Closeness.OF_LARGEST;
import static kindling.backend.checks.Closeness.ROUNDED;
import static kindling.backend.checks.FusedChecks.withGradients;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.GpuKernels;
import kindling.backend.Scope;
import kindling.backend.Unary;
import kindling.backend.cuda.Cuda;
import kindling.backend.cuda.HostBuckets;
import kindling.nn.Init;
import kindling.nn.LayerPass;
import kindling.nn.Layers;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.LinearEpilogue;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.TensorMemory;

/** The kernels that only a GPU has, against what the CPU composes. */
final class StepChecks {
  private final Agreement agreement;
  private final Samples samples = new Samples();
  private final boolean large;

  StepChecks(Agreement agreement) {
    this.agreement = agreement;
    large = agreement.scale() == Scale.LARGE;
  }

  void run() {
    linear(3, 5, 2);
    linear(150, 9, 40);
    linear(4, 1_300, 5);
    if (large) {
      linear(4_096, 768, 3_072);
      linear(256, 784, 512);
      linear(32, 70_000, 10);
    }
    agreement.check(
        "matmul of batches and of a transposed matrix under mixed precision",
        OF_LARGEST,
        x -> withGradients(Precision.mixed(true, () -> x[0].matmul(x[1].transpose(1, 2))), x),
        samples.normal(DType.F32, 3, 5, 16).requireGrad(),
        samples.normal(DType.F32, 1, 7, 16).requireGrad());
    agreement.check(
        "layerNorm of many rows",
        OF_LARGEST,
        x -> withGradients(x[0].layerNorm(x[1], x[2]), x),
        samples.normal(DType.F32, large ? 20_001 : 131, large ? 768 : 35).requireGrad(),
        samples.normal(DType.F32, large ? 768 : 35).requireGrad(),
        samples.normal(DType.F32, large ? 768 : 35).requireGrad());
    batchNorm(5, 3, 1);
    batchNorm(3, 2, 1_401);
    batchNorm(3, 2, 5_600);
    if (large) {
      batchNorm(32, 64, 3_136);
      batchNorm(300, 2_100, 49);
    }
    embeddingGradient(70, 3, 6);
    embeddingGradient(large ? 8_192 : 300, large ? 768 : 130, 50);
    embeddingGradient(large ? 300_000 : 8_300, large ? 64 : 2, 1_000);
    agreement.checkRefusal(
        "indexAdd of a row that is out of range",
        x -> x[0].indexAdd(0, x[1], x[0]),
        samples.whole(DType.F32, 3, 4),
        Tensor.of(new long[] {0, 3, 1}));
    agreement.checkRefusal(
        "indexSelect of a row that is out of range",
        x -> x[0].indexSelect(0, x[1]),
        samples.whole(DType.F32, 3, 4),
        Tensor.of(new long[] {0, -1, 1}));
    dropout();
    lists();
    buckets();
  }

  private void linear(long rows, long in, long out) {
    for (Unary activation : Arrays.asList(null, Unary.RELU, Unary.GELU)) {
      for (boolean mixed : new boolean[] {false, true}) {
        // A sum that rounds the other way at zero, or at a tie in BF16, would change a gradient.
        boolean fractions = activation == null || (activation == Unary.GELU && !mixed);
        if (activation == Unary.GELU && mixed) {
          continue;
        }
        Function<long[], Tensor> values =
            shape ->
                (fractions ? samples.normal(DType.F32, shape) : samples.whole(DType.F32, shape));
        agreement.check(
            "linear of %d x %d to %d, then %s%s"
                .formatted(rows, in, out, activation, mixed ? ", mixed" : ""),
            OF_LARGEST,
            x ->
                withGradients(
                    Precision.mixed(
                        mixed,
                        () ->
                            TENSORS.linear(
                                x[0],
                                x[1],
                                x[2],
                                activation == null
                                    ? LinearEpilogue.NONE
                                    : LinearEpilogue.of(activation))),
                    x),
            values.apply(new long[] {rows, in}).requireGrad(),
            values
                .apply(new long[] {out, in})
                .div(fractions ? Math.sqrt((double) in) : 1)
                .requireGrad(),
            values.apply(new long[] {out}).requireGrad());
      }
    }
  }

  /** Each channel's first value is far from its mean. */
  private void batchNorm(long... shape) {
    Tensor values = samples.normal(DType.F32, shape).add(1);
    values.select(0, 0).select(1, 0).fillInPlace(-30);
    Network network = Network.of(1, Layers.batchNorm(shape[1]).weightInit(Init.normal(1, 0.2)));
    for (boolean training : new boolean[] {true, false}) {
      agreement.check(
          "batchNorm of " + Samples.text(values) + (training ? ", training" : ", scoring"),
          OF_LARGEST,
          on ->
              List.copyOf(
                  LayerPass.of(
                          network.to(on),
                          NamedTensors.of(NamedTensors.FEATURES, values.to(on)),
                          training)
                      .values()));
    }
  }

  /**
   * One id fills half the batch. The gradients are multiples of an eighth, so the sums are exact.
   */
  private void embeddingGradient(long count, long width, long rows) {
    Tensor ids = samples.index(2 * rows, count);
    agreement.check(
        "the gradient of %d rows of %d chosen from %d".formatted(count, width, rows),
        EXACT,
        x -> withGradients(x[0].indexSelect(0, x[1]), x[0]),
        samples.whole(DType.F32, rows, width).requireGrad(),
        ids.where(ids.lt(rows), 2));
  }

  private void dropout() {
    long[] shape = {3, large ? 100_001 : 37};
    for (long start = 0; start < 4; start++) {
      Draw draw =
          new Draw(
              Draw.Distribution.UNIFORM,
              7,
              2,
              Layout.strided(shape, new long[] {1L << 32, 1}, start));
      agreement.check(
          "dropout's factors from position " + start,
          EXACT,
          on -> DropoutMask.of(draw, 0.4, on, DType.F32, DType.F32, shape).factors().get());
    }
    Draw rows =
        new Draw(
            Draw.Distribution.UNIFORM,
            7,
            2,
            Layout.strided(new long[] {3}, new long[] {1L << 32}, 1L << 32));
    long[] lines = {3, 0, 2};
    List<Tensor> each = new ArrayList<>();
    for (int row = 0; row < lines.length; row++) {
      long[] own = {lines[row], 5};
      each.add(
          DropoutMask.of(
                  rows.at(Layout.strided(own, new long[] {5, 1}, (1L + row) << 32)),
                  0.4,
                  Device.CPU,
                  DType.F32,
                  DType.F32,
                  own)
              .factors()
              .get());
    }
    agreement.expect(
        "dropout's factors for rows of unequal length",
        Tensor.cat(each),
        () -> {
          Tensor out = TensorMemory.allocate(agreement.device(), DType.F32, 5, 5);
          Tensor starts = Tensor.of(new long[] {0, 3, 3, 5}).to(agreement.device());
          requireNonNull(GpuKernels.of(TENSORS.data(out)))
              .dropoutFactors(rows, 0.4, TENSORS.data(starts), TENSORS.data(out));
          return out;
        });
  }

  /** More tensors than one launch takes, some empty and some of several blocks. */
  private void lists() {
    Tensor[] tensors = new Tensor[70];
    Arrays.setAll(
        tensors, i -> samples.whole(DType.F32, i == 3 ? (large ? 3_000_001 : 9_000) : i % 7));
    agreement.check(
        "arithmetic that is gathered, with steps that depend on each other",
        EXACT,
        x -> {
          List<Tensor> all = Arrays.stream(x).map(Tensor::copy).toList();
          TENSORS
              .data(x[0])
              .backend()
              .together(
                  () -> {
                    for (int i = 0; i < x.length; i++) {
                      try (Scope ignored = Scope.open()) {
                        Tensor own = all.get(i);
                        Tensor before = own.mul(3);
                        own.addInPlace(x[i].div(4));
                        own.addInPlace(i == 40 ? before.neg() : before.sub(own));
                      }
                    }
                  });
          return all;
        },
        tensors);
    agreement.check(
        "the sums of squares of many tensors",
        ROUNDED,
        x -> {
          Tensor extra = Tensor.of(new double[] {1.5, -2}).to(x[0].device());
          GpuKernels gpu = TENSORS.data(extra).backend().gpuKernels();
          if (gpu == null) {
            return Tensor.cat(
                List.of(
                    Tensor.stack(
                        Arrays.stream(x).map(each -> each.to(DType.F64).square().sum()).toList(),
                        0),
                    extra));
          }
          Tensor out = TensorMemory.allocate(x[0].device(), DType.F64, x.length + 2L);
          gpu.squares(
              Arrays.stream(x).map(TENSORS::data).toList(), TENSORS.data(extra), TENSORS.data(out));
          return out;
        },
        tensors);
  }

  private void buckets() {
    Device device = agreement.device();
    List<Tensor> sent =
        List.of(
            samples.normal(DType.F32, large ? 9_000_001 : 5_001),
            samples.normal(DType.F32, 0),
            samples.normal(DType.F64, 3));
    try (HostBuckets buckets =
        Cuda.backend(device.index()).buckets(sent.stream().mapToLong(Tensor::nbytes).toArray())) {
      for (int i = 0; i < sent.size(); i++) {
        try (Scope ignored = Scope.open()) {
          buckets.send(i, TENSORS.data(sent.get(i).to(device).neg()));
          buckets.flush();
        }
        // This would get the memory of what was sent, if the buckets did not hold it.
        TensorMemory.release(Tensor.on(device, sent.get(i).dtype()).ones(sent.get(i).shape()));
      }
      device.synchronize();
      for (int i = 0; i < sent.size(); i++) {
        Tensor received = Tensor.zerosLike(sent.get(i));
        buckets.receive(i, TENSORS.data(received));
        double wrong = received.ne(sent.get(i).neg()).sum().item();
        agreement.require(
            Samples.text(received) + " comes down in a bucket",
            wrong == 0,
            wrong + " wrong values");
      }
    }
  }
}
