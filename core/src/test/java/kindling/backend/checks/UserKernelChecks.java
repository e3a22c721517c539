package kindling.backend.checks;

import static kindling.backend.checks.Closeness.ROUNDED;
import static kindling.backend.checks.FusedChecks.withGradients;

import java.util.List;
import kindling.DType;
import kindling.DeviceException;
import kindling.backend.Scope;
import kindling.tensor.Autograd;
import kindling.tensor.CudaKernel;
import kindling.tensor.Differentiable;
import kindling.tensor.Tensor;

/**
 * A user's own PTX inside a {@link Differentiable}, and a context that is released and made again.
 */
public final class UserKernelChecks {
  /** {@code out[i] = x[i]³ * factor}. The first line tells the stand-in where its twin is. */
  public static final String PTX =
      """
      // Generated from probes.cu
      .version 7.0
      .target sm_70
      .address_size 64
      .visible .entry scaled_cube(
          .param .u64 x, .param .u64 out, .param .u32 n, .param .f32 factor)
      {
        .reg .pred beyond;
        .reg .u32 i, block, width, thread, count;
        .reg .u64 from, to, offset;
        .reg .f32 value, result, scale;
        mov.u32 block, %ctaid.x;
        mov.u32 width, %ntid.x;
        mov.u32 thread, %tid.x;
        mad.lo.u32 i, block, width, thread;
        ld.param.u32 count, [n];
        setp.ge.u32 beyond, i, count;
        @beyond ret;
        ld.param.u64 from, [x];
        ld.param.u64 to, [out];
        ld.param.f32 scale, [factor];
        mul.wide.u32 offset, i, 4;
        add.u64 from, from, offset;
        add.u64 to, to, offset;
        ld.f32 value, [from];
        mul.f32 result, value, value;
        mul.f32 result, result, value;
        mul.f32 result, result, scale;
        st.f32 [to], result;
        ret;
      }
      """;

  private static final int THREADS = 128;

  /** {@code x⁴ / 2}, of which the kernel computes the cubes both ways. */
  private static final class HalfFourthPower implements Differentiable {
    private final CudaKernel kernel = CudaKernel.of(PTX, "scaled_cube");

    private Tensor cubes(Tensor x, double factor) {
      Tensor out = Tensor.zerosLike(x);
      kernel.launch(
          (x.numel() + THREADS - 1) / THREADS,
          THREADS,
          x,
          CudaKernel.output(out),
          x.numel(),
          factor);
      return out;
    }

    @Override
    public Tensor forward(List<Tensor> inputs) {
      return cubes(inputs.get(0), 0.5).mul(inputs.get(0));
    }

    @Override
    public List<Tensor> backward(Tensor grad, List<Tensor> inputs, Tensor output) {
      return List.of(cubes(inputs.get(0), 2).mul(grad));
    }
  }

  private UserKernelChecks() {}

  static void check(Agreement agreement) {
    Tensor values = new Samples().normal(DType.F32, 3, 101).requireGrad();
    for (String when : List.of("", ", after the card was given up")) {
      agreement.check(
          "a user's kernel with its gradient" + when,
          ROUNDED,
          x ->
              withGradients(
                  x[0].device().isCuda()
                      ? Autograd.apply(new HalfFourthPower(), x[0])
                      : x[0].pow(4).div(2),
                  x),
          values);
      agreement.device().emptyCache();
    }
    String outcome = "no error";
    try (Scope ignored = Scope.open()) {
      Tensor x = values.detach().to(agreement.device());
      CudaKernel.of(
              PTX.replace("// Generated", "//").replace("mul.wide", "mul.broad"), "scaled_cube")
          .launch(1, 1, x, CudaKernel.output(x), 1, 1f);
    } catch (DeviceException e) {
      outcome = e.getMessage();
    }
    agreement.require(
        "PTX that does not compile is refused with the compiler's log",
        outcome.contains("line "),
        outcome);
  }
}
