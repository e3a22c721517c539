package kindling.backend.cuda;

import java.util.stream.Stream;
import kindling.backend.Convolutions;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import kindling.backend.Windows;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of windows.cu. */
final class CudaWindows implements Windows {
  private final Gpu gpu;
  private final Convolutions convolutions;

  CudaWindows(Gpu gpu) {
    this.gpu = gpu;
    convolutions = new CudaConvolutions(gpu, false);
  }

  @Override
  public boolean convolve(
      Strided images, Strided weight, @Nullable Strided bias, Window window, Strided out) {
    return convolutions.convolve(images, weight, bias, window, out);
  }

  @Override
  public boolean imageGradient(Strided upstream, Strided weight, Window window, Strided out) {
    return convolutions.imageGradient(upstream, weight, window, out);
  }

  @Override
  public boolean weightGradient(Strided images, Strided upstream, Window window, Strided out) {
    return convolutions.weightGradient(images, upstream, window, out);
  }

  @Override
  public void unfold(Strided images, Window window, Strided columns) {
    sliding("unfold", images, window, columns)
        .in(images)
        .in(null)
        .out(columns)
        .over(columns.count());
  }

  @Override
  public void fold(Strided columns, Window window, Strided images) {
    sliding("fold", images, window, images).in(columns).in(null).out(images).over(images.count());
  }

  @Override
  public void maxPool(Strided images, Window window, Strided values, Strided places) {
    if (poolsDensely(images, values, window)) {
      pooling("max_pool_dense", images, window, values)
          .reads(images)
          .writes(places)
          .writes(values)
          .over(values.count());
      return;
    }
    sliding("max_pool", images, window, values)
        .in(images)
        .out(places)
        .out(values)
        .over(values.count());
  }

  @Override
  public void resample(
      Strided x, int axis, Strided starts, Strided columns, Strided weights, Strided out) {
    gpu.launch("windows", "resample", x.dtype())
        .add(out.count())
        .add(x.size(axis))
        .add(out.size(axis))
        .add(x.count(axis + 1, x.rank()))
        .in(x)
        .in(starts)
        .in(columns)
        .in(weights)
        .out(out)
        .over(out.count());
  }

  @Override
  public boolean unpool(Strided values, Strided places, Window window, Strided images) {
    if (poolsDensely(images, values, window) && places.layout().isContiguous()) {
      pooling("unpool_dense", images, window, images)
          .reads(values)
          .reads(places)
          .writes(images)
          .over(images.count());
    } else {
      sliding("fold", images, window, images)
          .in(values)
          .in(places)
          .out(images)
          .over(images.count());
    }
    return true;
  }

  private static boolean poolsDensely(Strided images, Strided values, Window window) {
    long reach =
        Stream.of(window.down(), window.across())
            .mapToLong(slide -> slide.span() + slide.stride())
            .sum();
    return TensorList.suits(images, values)
        && Math.max(images.count(), values.count()) + reach < Launch.INT_LIMIT;
  }

  private Launch pooling(String kernel, Strided images, Window window, Strided out) {
    return slides(gpu.launch("windows", kernel), images, window, out)
        .divisor(out.size(3))
        .divisor(out.size(2))
        .divisor(window.down().stride())
        .divisor(window.across().stride());
  }

  private Launch sliding(String kernel, Strided images, Window window, Strided out) {
    return slides(gpu.launch("windows", kernel, images.dtype()), images, window, out);
  }

  private static Launch slides(Launch launch, Strided images, Window window, Strided out) {
    launch.add(out.count());
    add(launch, window.down(), images.size(2));
    add(launch, window.across(), images.size(3));
    return launch;
  }

  private static void add(Launch launch, Slide slide, long length) {
    launch.add(slide.size()).add(slide.stride()).add(slide.padding()).add(slide.dilation());
    launch.add(length).add(slide.positions(length));
  }
}
