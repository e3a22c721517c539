package kindling.nn;

import com.google.gson.JsonObject;
import kindling.backend.Cell;
import kindling.nn.internal.format.CustomTypes;
import kindling.nn.internal.format.InitJson;
import kindling.nn.internal.format.LayerJson;
import kindling.nn.internal.format.ShortLayerJson;
import kindling.nn.internal.layers.AdaptivePool;
import kindling.nn.internal.layers.Containers;
import kindling.nn.internal.layers.CrossNetwork;
import kindling.nn.internal.layers.Dropout;
import kindling.nn.internal.layers.Elu;
import kindling.nn.internal.layers.FieldInteraction;
import kindling.nn.internal.layers.Inits;
import kindling.nn.internal.layers.LeakyRelu;
import kindling.nn.internal.layers.MultiHeadAttention;
import kindling.nn.internal.layers.Reshape;
import kindling.nn.internal.layers.Softmax;
import kindling.nn.internal.layers.Softplus;
import kindling.nn.internal.layers.Stateless;
import kindling.nn.internal.layers.Transpose;
import kindling.nn.internal.layers.Upsample;
import kindling.nn.internal.layers.WindowPooling;
import kindling.tensor.Conv;
import kindling.tensor.Interpolation;
import kindling.tensor.Pool;
import kindling.tensor.Tensor;

/**
 * The built-in layers; meant for a static import. Parameters have PyTorch's names, layouts and
 * first values. A layer with options has methods that return a changed copy, as in {@code lstm(32,
 * 64).layers(2).lengths("length")}.
 */
public final class Layers {
  private Layers() {}

  /**
   * {@code x weightᵀ + bias} over the last dimension. As in PyTorch, {@code weight} is {@code [out,
   * in]}, and both start uniform within {@code 1 / sqrt(in)} of zero.
   */
  public static Linear linear(long inFeatures, long outFeatures) {
    return linear(inFeatures, outFeatures, true);
  }

  public static Linear linear(long inFeatures, long outFeatures, boolean bias) {
    return new Linear(inFeatures, outFeatures, bias, Inits.DEFAULTS);
  }

  /** Convolves {@code [rows, inChannels, length]}. */
  public static Convolution conv1d(long inChannels, long outChannels, long kernel) {
    return conv1d(inChannels, outChannels, kernel, Conv.defaults());
  }

  public static Convolution conv1d(long inChannels, long outChannels, long kernel, Conv conv) {
    return Convolution.of(false, 1, inChannels, outChannels, new long[] {kernel}, conv);
  }

  /** Convolves {@code [rows, inChannels, height, width]} with square filters. */
  public static Convolution conv2d(long inChannels, long outChannels, long kernel) {
    return conv2d(inChannels, outChannels, kernel, Conv.defaults());
  }

  public static Convolution conv2d(long inChannels, long outChannels, long kernel, Conv conv) {
    return conv2d(inChannels, outChannels, new long[] {kernel}, conv);
  }

  /** With filters of a height and a width. */
  public static Convolution conv2d(long inChannels, long outChannels, long[] kernel, Conv conv) {
    return Convolution.of(false, 2, inChannels, outChannels, kernel, conv);
  }

  /** Convolves {@code [rows, inChannels, depth, height, width]} with cubic filters. */
  public static Convolution conv3d(long inChannels, long outChannels, long kernel) {
    return conv3d(inChannels, outChannels, kernel, Conv.defaults());
  }

  public static Convolution conv3d(long inChannels, long outChannels, long kernel, Conv conv) {
    return conv3d(inChannels, outChannels, new long[] {kernel}, conv);
  }

  /** With filters of a depth, a height and a width. */
  public static Convolution conv3d(long inChannels, long outChannels, long[] kernel, Conv conv) {
    return Convolution.of(false, 3, inChannels, outChannels, kernel, conv);
  }

  /** {@link Tensor#convTranspose1d} of {@code [rows, inChannels, length]}. */
  public static Convolution convTranspose1d(long inChannels, long outChannels, long kernel) {
    return convTranspose1d(inChannels, outChannels, kernel, Conv.defaults());
  }

  public static Convolution convTranspose1d(
      long inChannels, long outChannels, long kernel, Conv conv) {
    return Convolution.of(true, 1, inChannels, outChannels, new long[] {kernel}, conv);
  }

  /** {@link Tensor#convTranspose2d} of {@code [rows, inChannels, height, width]}. */
  public static Convolution convTranspose2d(long inChannels, long outChannels, long kernel) {
    return convTranspose2d(inChannels, outChannels, kernel, Conv.defaults());
  }

  public static Convolution convTranspose2d(
      long inChannels, long outChannels, long kernel, Conv conv) {
    return convTranspose2d(inChannels, outChannels, new long[] {kernel}, conv);
  }

  /** With filters of a height and a width. */
  public static Convolution convTranspose2d(
      long inChannels, long outChannels, long[] kernel, Conv conv) {
    return Convolution.of(true, 2, inChannels, outChannels, kernel, conv);
  }

  /** {@link Tensor#convTranspose3d} of {@code [rows, inChannels, depth, height, width]}. */
  public static Convolution convTranspose3d(long inChannels, long outChannels, long kernel) {
    return convTranspose3d(inChannels, outChannels, kernel, Conv.defaults());
  }

  public static Convolution convTranspose3d(
      long inChannels, long outChannels, long kernel, Conv conv) {
    return convTranspose3d(inChannels, outChannels, new long[] {kernel}, conv);
  }

  /** With filters of a depth, a height and a width. */
  public static Convolution convTranspose3d(
      long inChannels, long outChannels, long[] kernel, Conv conv) {
    return Convolution.of(true, 3, inChannels, outChannels, kernel, conv);
  }

  /** {@link Tensor#maxPool1d} of {@code [rows, channels, length]}. */
  public static Layer maxPool1d(Pool pool) {
    return new WindowPooling(true, 1, pool);
  }

  /** {@link Tensor#maxPool2d} of {@code [rows, channels, height, width]}. */
  public static Layer maxPool2d(Pool pool) {
    return new WindowPooling(true, 2, pool);
  }

  /** {@link Tensor#maxPool3d} of {@code [rows, channels, depth, height, width]}. */
  public static Layer maxPool3d(Pool pool) {
    return new WindowPooling(true, 3, pool);
  }

  public static Layer avgPool1d(Pool pool) {
    return new WindowPooling(false, 1, pool);
  }

  public static Layer avgPool2d(Pool pool) {
    return new WindowPooling(false, 2, pool);
  }

  public static Layer avgPool3d(Pool pool) {
    return new WindowPooling(false, 3, pool);
  }

  public static Layer adaptiveAvgPool1d(long size) {
    return new AdaptivePool(false, 1, new long[] {size});
  }

  /** {@link Tensor#adaptiveAvgPool2d}: pools to a size, which is one value or one for each axis. */
  public static Layer adaptiveAvgPool2d(long... size) {
    return new AdaptivePool(false, 2, size);
  }

  public static Layer adaptiveAvgPool3d(long... size) {
    return new AdaptivePool(false, 3, size);
  }

  public static Layer adaptiveMaxPool1d(long size) {
    return new AdaptivePool(true, 1, new long[] {size});
  }

  /** {@link Tensor#adaptiveMaxPool2d}: pools to a size, which is one value or one for each axis. */
  public static Layer adaptiveMaxPool2d(long... size) {
    return new AdaptivePool(true, 2, size);
  }

  public static Layer adaptiveMaxPool3d(long... size) {
    return new AdaptivePool(true, 3, size);
  }

  /**
   * {@link Tensor#interpolate}, as in {@code upsample(Interpolation.byFactor(2))}. It may also
   * shrink.
   */
  public static Layer upsample(Interpolation to) {
    return new Upsample(to);
  }

  /** Each channel's mean: from {@code [rows, channels, ...]} to {@code [rows, channels]}. */
  public static Layer globalAvgPool() {
    return Stateless.GLOBAL_AVG_POOL;
  }

  /** Each channel's largest value, in the shape of {@link #globalAvgPool}. */
  public static Layer globalMaxPool() {
    return Stateless.GLOBAL_MAX_POOL;
  }

  /**
   * Standardizes each channel of {@code [rows, channels, ...]}. Training uses the moments of a
   * shard's rows, and moves the running moments toward them. The running moments serve, and stay as
   * they are, in scoring, in a frozen layer and for a shard with a single value in each channel.
   */
  public static BatchNorm batchNorm(long channels) {
    return BatchNorm.of(channels);
  }

  /** Standardizes over the last dimensions, which have these sizes. */
  public static LayerNorm layerNorm(long... shape) {
    return LayerNorm.of(shape);
  }

  /** Divides by the root mean square over the last dimensions, which have these sizes. */
  public static RmsNorm rmsNorm(long... shape) {
    return RmsNorm.of(shape);
  }

  /** Standardizes each group of channels in each row of {@code [rows, channels, ...]}. */
  public static GroupNorm groupNorm(long groups, long channels) {
    return GroupNorm.of(groups, channels);
  }

  /** In training, zeroes each value with probability p and divides the others by {@code 1 - p}. */
  public static Layer dropout(double p) {
    return new Dropout(p);
  }

  public static Layer relu() {
    return Stateless.RELU;
  }

  /** With a slope of 0.01. */
  public static Layer leakyRelu() {
    return leakyRelu(0.01);
  }

  public static Layer leakyRelu(double negativeSlope) {
    return new LeakyRelu(negativeSlope);
  }

  public static Layer relu6() {
    return Stateless.RELU6;
  }

  /** With one slope for all channels. */
  public static Prelu prelu() {
    return prelu(1);
  }

  /** A leaky ReLU that learns a slope for each channel of {@code [rows, channels, ...]}. */
  public static Prelu prelu(long channels) {
    return new Prelu(channels, Inits.DEFAULTS);
  }

  /** With an alpha of one. */
  public static Layer elu() {
    return elu(1);
  }

  public static Layer elu(double alpha) {
    return new Elu(alpha);
  }

  public static Layer hardsigmoid() {
    return Stateless.HARDSIGMOID;
  }

  public static Layer hardswish() {
    return Stateless.HARDSWISH;
  }

  public static Layer mish() {
    return Stateless.MISH;
  }

  public static Layer sigmoid() {
    return Stateless.SIGMOID;
  }

  public static Layer tanh() {
    return Stateless.TANH;
  }

  public static Layer silu() {
    return Stateless.SILU;
  }

  public static Layer gelu() {
    return Stateless.GELU;
  }

  /** {@link Tensor#geluTanh}. */
  public static Layer geluTanh() {
    return Stateless.GELU_TANH;
  }

  public static Layer softplus() {
    return softplus(1, 20);
  }

  /** {@link Tensor#softplus(double, double)}. */
  public static Layer softplus(double beta, double threshold) {
    return new Softplus(beta, threshold);
  }

  /** Over the last dimension. Cross-entropy takes logits, and needs no softmax before it. */
  public static Layer softmax() {
    return softmax(-1);
  }

  public static Layer softmax(int dim) {
    return new Softmax(false, dim);
  }

  /** Over the last dimension. */
  public static Layer logSoftmax() {
    return logSoftmax(-1);
  }

  public static Layer logSoftmax(int dim) {
    return new Softmax(true, dim);
  }

  public static Layer identity() {
    return Stateless.IDENTITY;
  }

  /** Merges all dimensions but the first. */
  public static Layer flatten() {
    return Stateless.FLATTEN;
  }

  /** Gives each row this shape, in which one size may be -1: {@code reshape(1, 28, 28)}. */
  public static Layer reshape(long... shape) {
    return new Reshape(shape);
  }

  /** Swaps two dimensions. Dimension 0 counts the rows, and cannot be one of them. */
  public static Layer transpose(int dim0, int dim1) {
    return new Transpose(dim0, dim1);
  }

  /**
   * A vector for each id from zero up to the count: from {@code [rows, ...]} to {@code [rows, ...,
   * width]}. Ids may have any dtype. A fraction, an id out of range, and a floating-point id too
   * large for the network's dtype to hold exactly (2²⁴ or more in F32) are refused.
   */
  public static Embedding embedding(long count, long width) {
    return Embedding.of(count, width);
  }

  /**
   * As {@link #embedding}, for any 64-bit ids, or for {@linkplain StringIds strings}. Ids that hash
   * to one row share its vector:
   *
   * <pre>{@code
   * long a = id * 0x9E3779B97F4A7C15L;
   * long b = (a + (a >> 32)) * 0xBF58476D1CE4E5B9L;
   * long row = Math.floorMod(b >> 32, buckets);
   * }</pre>
   */
  public static HashedEmbedding hashedEmbedding(long buckets, long width) {
    return HashedEmbedding.of(buckets, width);
  }

  /**
   * The mean of the vectors of a bag of ids, such as a text's words: PyTorch's {@code
   * EmbeddingBag}. It maps {@code [rows, bag]} to {@code [rows, width]}.
   */
  public static EmbeddingBag embeddingBag(long count, long width) {
    return EmbeddingBag.of(count, width);
  }

  /**
   * A linear layer for wide vectors with few non-zeros. A step touches only the weights of its
   * batch's non-zero columns, as for a {@linkplain Embedding#sparse sparse} embedding. It takes
   * {@code [rows, in]}, or pairs of an index and a value {@code [rows, pairs, 2]}, in which Spark's
   * vectors reach it. Its weight is {@code [in, out]}, the transpose of {@link #linear}'s.
   */
  public static SparseLinear sparseLinear(long inFeatures, long outFeatures) {
    return new SparseLinear(inFeatures, outFeatures, true, Inits.DEFAULTS);
  }

  /** Adds a learned vector to each step of {@code [rows, steps, width]}, for up to length steps. */
  public static Positions positions(long length, long width) {
    return Positions.of(length, width);
  }

  /**
   * Scales each vector along the last dimension to length one, so that dot products are cosines.
   */
  public static Layer normalize() {
    return Stateless.NORMALIZE;
  }

  /**
   * The dot product of each pair of a row's vectors, as in DLRM. It takes {@code [rows, fields *
   * width]} or {@code [rows, fields, width]}, and gives the pairs (1, 0), (2, 0), (2, 1) and so on.
   */
  public static Layer dotProducts(long fields, long width) {
    return new FieldInteraction(false, fields, width);
  }

  /**
   * The sum of all {@link #dotProducts} as {@code [rows, 1]}, at a cost that is linear in the
   * fields.
   */
  public static Layer factorizationMachine(long fields, long width) {
    return new FieldInteraction(true, fields, width);
  }

  /**
   * The cross network of DCN v2 on {@code [rows, width]}. Each layer gives {@code x0 * linear(x) +
   * x}, where {@code x0} is the input of the first.
   */
  public static Layer crossNetwork(long width, long layers) {
    return new CrossNetwork(width, layers);
  }

  /** Elman's recurrent layer with tanh. */
  public static Recurrent rnn(long inputSize, long hiddenSize) {
    return Recurrent.of(Cell.TANH, inputSize, hiddenSize);
  }

  /** As {@link #rnn}, with ReLU. */
  public static Recurrent rnnRelu(long inputSize, long hiddenSize) {
    return Recurrent.of(Cell.RELU, inputSize, hiddenSize);
  }

  public static Recurrent lstm(long inputSize, long hiddenSize) {
    return Recurrent.of(Cell.LSTM, inputSize, hiddenSize);
  }

  public static Recurrent gru(long inputSize, long hiddenSize) {
    return Recurrent.of(Cell.GRU, inputSize, hiddenSize);
  }

  /** Multi-head self-attention of {@code [rows, steps, width]}: {@code MultiheadAttention}. */
  public static Attention attention(long width, long heads) {
    return new Attention(
        MultiHeadAttention.of(Attention.TYPE, width, heads, false), Inits.DEFAULTS);
  }

  /**
   * Attention and then two linear layers around GELU, each with layer norm before it and added to
   * its input: PyTorch's {@code TransformerEncoderLayer} with {@code norm_first}. It takes and
   * gives {@code [rows, steps, width]}.
   *
   * @param hidden the width between the two linear layers
   * @param causal whether a step sees only itself and the steps before it
   */
  public static TransformerBlock transformerBlock(
      long width, long heads, long hidden, boolean causal) {
    return TransformerBlock.of(
        MultiHeadAttention.of(TransformerBlock.TYPE, width, heads, causal), hidden);
  }

  /** The mean of the steps: from {@code [rows, steps, width]} to {@code [rows, width]}. */
  public static TimePooling meanOverTime() {
    return new TimePooling(true, null);
  }

  /** The last step: from {@code [rows, steps, width]} to {@code [rows, width]}. */
  public static TimePooling lastStep() {
    return new TimePooling(false, null);
  }

  /** Runs the layers one after another, and names them 0, 1, and so on. */
  public static Layer sequential(Layer... layers) {
    return Containers.sequential(layers);
  }

  /** Gives a layer, or a sequence of several, this name in place of its number. */
  public static Layer named(String name, Layer... layers) {
    return Containers.named(name, layers);
  }

  /** Gives one of the network's named inputs, whatever came before it. */
  public static Layer input(String name) {
    return Containers.input(name);
  }

  /** Runs each branch on the same input, and joins their outputs along the last dimension. */
  public static Layer concat(Layer... branches) {
    return Containers.concat(branches);
  }

  /** Joins along another dimension, such as 1 for the channels of images. */
  public static Layer concat(int dim, Layer... branches) {
    return Containers.concat(dim, branches);
  }

  /** {@code body(x) + x}. */
  public static Layer residual(Layer body) {
    return Containers.residual(body);
  }

  /** {@code body(x) + shortcut(x)}. */
  public static Layer residual(Layer body, Layer shortcut) {
    return Containers.residual(body, shortcut);
  }

  /** {@code after(body(x) + shortcut(x))}, as in a ResNet's block. */
  public static Layer residual(Layer body, Layer shortcut, Layer after) {
    return Containers.residual(body, shortcut, after);
  }

  /**
   * Runs each branch on the same input, and has an output under each branch's {@linkplain #named
   * name}. As a network's last layer, it gives the network those outputs.
   */
  public static Layer heads(Layer... branches) {
    return Containers.heads(branches);
  }

  /**
   * Begins a graph of layers with these inputs. An only input is what the previous layer gives, and
   * several are the network's inputs of those names.
   */
  public static LayerGraph graph(String... inputs) {
    return Containers.graph(inputs);
  }

  /**
   * Built-in and {@linkplain LayerProvider declared} layers from their description: a saved model's
   * {@code network.json}, or the short form, as in {@code [{"type": "linear", "inFeatures": 4,
   * "outFeatures": 2}, "relu"]}.
   *
   * @throws kindling.FormatException naming the layer and the setting that is wrong
   */
  public static Layer fromJson(String description) {
    return ShortLayerJson.read(description, CustomTypes.NONE);
  }

  /** A layer's description, with how its weights are first drawn but not their values. */
  public static String toJson(Layer layer) {
    JsonObject json = LayerJson.write(layer, "toJson");
    InitJson.write(layer, json);
    return json.toString();
  }
}
