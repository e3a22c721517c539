package kindling.backend.checks;

import static kindling.backend.checks.Closeness.OF_LARGEST;
import static kindling.backend.checks.FusedChecks.withGradients;

import kindling.DType;
import kindling.tensor.Conv;
import kindling.tensor.Tensor;
import kindling.tensor.internal.Precision;

/** Each tile of the implicit products, in F32 and under mixed precision, with both gradients. */
final class ConvolutionChecks {
  private final Agreement agreement;
  private final Samples samples = new Samples();

  ConvolutionChecks(Agreement agreement) {
    this.agreement = agreement;
  }

  void run() {
    Conv plain = Conv.defaults();
    // Few filters, several tiles of them, a ragged tile, and terms enough for spans.
    check(plain.padding(1), 5, 3, 3, 3, 4, 7, 9);
    check(plain.padding(1), 50, 3, 2, 2, 5, 9, 9);
    check(plain, 130, 1, 1, 1, 130, 5, 5);
    check(plain.padding(1), 4, 3, 3, 3, 4, 21, 23);
    check(plain.padding(1), 4, 3, 3, 1, 70, 3, 3);
    // Pixels that differ in their taps, and pixels that no tap reaches.
    check(plain.stride(2).padding(1), 6, 3, 3, 2, 4, 8, 7);
    check(plain.stride(2), 6, 1, 1, 2, 4, 8, 7);
    check(plain.stride(3, 2).dilation(2, 2).padding(4, 0), 6, 4, 2, 2, 4, 10, 9);
    check(plain.stride(5), 4, 5, 5, 1, 4, 11, 10);
    check(plain.groups(2).padding(1), 10, 3, 3, 2, 8, 5, 6);
    // Groups that are too thin for a tile.
    check(plain.groups(3).stride(2).padding(2), 3, 5, 5, 2, 3, 9, 8);
    check(plain.groups(2).padding(1), 4, 3, 3, 3, 2, 40, 37);
    check(plain, 2, 3, 3, 1, 30, 4, 4);
    if (agreement.scale() == Scale.LARGE) {
      check(plain.padding(1), 64, 3, 3, 8, 64, 56, 56);
      check(plain.stride(2).padding(3), 64, 7, 7, 4, 3, 224, 224);
      check(plain.stride(2).padding(1), 256, 3, 3, 48, 128, 28, 28);
      check(plain.padding(1), 512, 3, 3, 33, 512, 7, 7);
      check(plain, 200, 1, 1, 40, 300, 14, 14);
      check(plain.groups(96).padding(2), 96, 5, 5, 16, 96, 28, 28);
    }
    agreement.check(
        "conv2d of fractions under mixed precision",
        OF_LARGEST,
        x -> withGradients(Precision.mixed(true, () -> x[0].conv2d(x[1], plain.padding(1))), x),
        samples.normal(DType.F32, 2, 4, 6, 5).requireGrad(),
        samples.normal(DType.F32, 5, 4, 3, 3).requireGrad());
    agreement.check(
        "conv2d of views that run backwards",
        OF_LARGEST,
        x -> {
          Tensor images = Samples.relaid(x[0], -2);
          Tensor weight = Samples.relaid(x[1], -1);
          return withGradients(images.conv2d(weight, plain.stride(2).padding(1)), images, weight);
        },
        samples.whole(DType.F32, 2, 4, 6, 5).requireGrad(),
        samples.whole(DType.F32, 5, 4, 3, 3).requireGrad());
    agreement.check(
        "convTranspose2d with an output padding",
        OF_LARGEST,
        x ->
            withGradients(
                x[0].convTranspose2d(x[1], plain.stride(2).padding(1).outputPadding(1)), x),
        samples.whole(DType.F32, 2, 4, 3, 5).requireGrad(),
        samples.whole(DType.F32, 4, 5, 3, 3).requireGrad());
  }

  /** The numbers are whole and small, so rounding to BF16 changes none, and a lost term shows. */
  private void check(Conv conv, long filters, long rows, long columns, long... images) {
    Tensor x = samples.whole(DType.F32, images).requireGrad();
    Tensor weight =
        samples.whole(DType.F32, filters, images[1] / conv.groups(), rows, columns).requireGrad();
    Tensor bias = samples.whole(DType.F32, filters).requireGrad();
    for (boolean mixed : new boolean[] {false, true}) {
      agreement.check(
          "conv2d of %s by %s with %s%s"
              .formatted(Samples.text(x), Samples.text(weight), conv, mixed ? ", mixed" : ""),
          OF_LARGEST,
          given ->
              withGradients(
                  Precision.mixed(mixed, () -> given[0].conv2d(given[1], given[2], conv)), given),
          x,
          weight,
          bias);
    }
  }
}
