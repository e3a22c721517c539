package kindling.pretrained.internal.architectures;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Pass;
import kindling.nn.RawInput;
import kindling.nn.internal.layers.LayerAccess;
import kindling.tensor.Conv;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * ResNet, under transformers' names also where the files are timm's. It gives the mean of the last
 * stage's positions.
 */
final class ResNet extends Backbone {
  private static final long serialVersionUID = 1;

  static final Map<String, List<Long>> TIMM_DEPTHS =
      Map.of(
          "timm/resnet18",
          List.of(2L, 2L, 2L, 2L),
          "timm/resnet34",
          List.of(3L, 4L, 6L, 3L),
          "timm/resnet50",
          List.of(3L, 4L, 6L, 3L),
          "timm/resnet101",
          List.of(3L, 4L, 23L, 3L),
          "timm/resnet152",
          List.of(3L, 8L, 36L, 3L));

  private static final String STEM = "embedder.embedder";
  private static final Pattern IN_A_BLOCK =
      Pattern.compile(
          "resnet\\.encoder\\.stages\\.(\\d+)\\.layers\\.(\\d+)\\.(?:layer\\.(\\d+)|shortcut)\\.(convolution|normalization)(\\.\\w+)");

  static final Architecture FAMILY =
      new Architecture() {
        @Override
        public RawInput.Kind kind() {
          return RawInput.Kind.IMAGE;
        }

        @Override
        public String prefix(ModelConfig config) {
          return "resnet";
        }

        @Override
        public String className(ModelConfig config) {
          return "ResNet";
        }

        @Override
        public Backbone body(ModelConfig config, boolean pooled) {
          return new ResNet(config);
        }

        @Override
        public List<Layer> classifier(ModelConfig config, long outputs) {
          long[] widths = Stages.of(config).widths;
          return List.of(
              namedBody(config, false),
              Layers.named(
                  "classifier",
                  Layers.flatten(),
                  Layers.linear(widths[widths.length - 1], outputs)));
        }

        @Override
        public List<Layer> embedder(ModelConfig config) {
          return List.of(namedBody(config, false));
        }
      };

  @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
  private record Stages(long stem, long[] widths, long[] depths, boolean bottleneck) {
    static Stages of(ModelConfig config) {
      List<Long> timm = TIMM_DEPTHS.get(config.type());
      if (timm != null) {
        boolean wide = !config.type().matches(".*(18|34)");
        return new Stages(
            64,
            LongStream.of(64, 128, 256, 512).map(width -> wide ? 4 * width : width).toArray(),
            timm.stream().mapToLong(Long::longValue).toArray(),
            wide);
      }
      Stages stages =
          new Stages(
              config.size("embedding_size"),
              config.fields().integers("hidden_sizes"),
              config.fields().integers("depths"),
              config.fields().string("layer_type").equals("bottleneck"));
      if (config.depth(stages.widths.length) != stages.depths.length) {
        throw config.fields().error("has other numbers of hidden_sizes and depths");
      }
      return stages;
    }
  }

  private final ArrayList<String> blocks = new ArrayList<>();

  private ResNet(ModelConfig config) {
    super(config, false);
    config.requireUsual("hidden_act", "relu");
    config.requireUsual("downsample_in_bottleneck", false);
    config.requireUsual("model_args", "{}");
    Stages stages = Stages.of(config);
    addUnit(STEM, config.size("num_channels", 3), stages.stem, 7, 2);
    long in = stages.stem;
    for (int stage = 0; stage < stages.widths.length; stage++) {
      long out = stages.widths[stage];
      for (int i = 0; i < config.depth(stages.depths[stage]); i++) {
        String block = "encoder.stages." + stage + ".layers." + i + ".";
        long stride =
            i == 0 && (stage > 0 || config.flag("downsample_in_first_stage", false)) ? 2 : 1;
        if (in != out || stride > 1) {
          addUnit(block + "shortcut", in, out, 1, stride);
        }
        if (stages.bottleneck) {
          addUnit(block + "layer.0", in, out / 4, 1, 1);
          addUnit(block + "layer.1", out / 4, out / 4, 3, stride);
          addUnit(block + "layer.2", out / 4, out, 1, 1);
        } else {
          addUnit(block + "layer.0", in, out, 3, stride);
          addUnit(block + "layer.1", out, out, 3, 1);
        }
        blocks.add(block);
        in = out;
      }
    }
  }

  private void addUnit(String name, long in, long out, long kernel, long stride) {
    add(
        name + ".convolution",
        Layers.conv2d(in, out, kernel, Conv.defaults().stride(stride).padding(kernel / 2))
            .bias(false));
    add(name + ".normalization", Layers.batchNorm(out));
  }

  private static Tensor unit(
      Pass pass, String name, Tensor x, @Nullable Tensor residual, boolean relu) {
    return LayerAccess.LAYERS.normalized(
        pass, name + ".convolution", name + ".normalization", x, residual, relu);
  }

  private boolean hasUnit(String name) {
    return children().containsKey(name + ".convolution");
  }

  @Override
  public Tensor forward(Pass pass, Tensor images) {
    return blocks(
            pass,
            images,
            1 + blocks.size(),
            (i, x) -> i == 0 ? stem(pass, x) : block(pass, blocks.get(i - 1), x))
        .flatten(2)
        .mean(2);
  }

  /** Pooling first gives the ReLU a quarter of the elements, and the same result. */
  private static Tensor stem(Pass pass, Tensor images) {
    return unit(pass, STEM, images, null, false).maxPool2d(Pool.of(3).stride(2).padding(1)).relu();
  }

  private Tensor block(Pass pass, String block, Tensor x) {
    Tensor y = x;
    int i = 0;
    for (; hasUnit(block + "layer." + (i + 1)); i++) {
      y = unit(pass, block + "layer." + i, y, null, true);
    }
    Tensor skipped =
        hasUnit(block + "shortcut") ? unit(pass, block + "shortcut", x, null, false) : x;
    return unit(pass, block + "layer." + i, y, skipped, true);
  }

  @Override
  public String storedName(String weight) {
    if (!TIMM_DEPTHS.containsKey(config.type())) {
      return weight;
    }
    Matcher name = IN_A_BLOCK.matcher(weight);
    if (!name.matches()) {
      return weight
          .replace("resnet." + STEM + ".convolution", "conv1")
          .replace("resnet." + STEM + ".normalization", "bn1")
          .replace("classifier.1", "fc");
    }
    boolean convolves = name.group(4).equals("convolution");
    String unit =
        name.group(3) == null
            ? "downsample." + (convolves ? 0 : 1)
            : (convolves ? "conv" : "bn") + (Integer.parseInt(name.group(3)) + 1);
    return "layer"
        + (Integer.parseInt(name.group(1)) + 1)
        + "."
        + name.group(2)
        + "."
        + unit
        + name.group(5);
  }
}
