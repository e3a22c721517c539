"""The built-in layers. Each keyword is the option of that name in Java's ``Layers``."""

from __future__ import annotations

from kindling.nn._description import Layer, leaf
from kindling.nn._init import Init
from kindling.nn._windows import PerAxis


def linear(
    in_features: int,
    out_features: int,
    bias: bool = True,
    *,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """``x @ weight.T + bias`` over the last dimension."""
    return leaf("linear", locals())


def sparse_linear(
    in_features: int,
    out_features: int,
    bias: bool = True,
    *,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """``x @ weight + bias`` for wide vectors with few non-zeros.

    A step touches only the weights of its batch's non-zero columns. It takes a column
    of Spark's vectors, ``[rows, in_features]``, or pairs of an index and a value,
    ``[rows, pairs, 2]``.
    """
    return leaf("sparseLinear", locals())


def batch_norm(
    channels: int,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.1,
    affine: bool = True,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """Standardizes each channel of ``[rows, channels, ...]``.

    Training uses the moments of a shard's rows, and moves the running moments toward
    them by ``momentum``. Scoring uses the running moments.
    """
    return leaf("batchNorm", locals())


def layer_norm(
    *shape: PerAxis,
    epsilon: float = 1e-5,
    affine: bool = True,
    bias: bool = True,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """Standardizes over the last dimensions, which have these sizes."""
    return leaf("layerNorm", {**locals(), "shape": _unpacked(shape)})


def rms_norm(
    *shape: PerAxis,
    epsilon: float | None = None,
    affine: bool = True,
    weight_init: Init | None = None,
) -> Layer:
    """Divides by the root mean square over the last dimensions, of these sizes."""
    return leaf("rmsNorm", {**locals(), "shape": _unpacked(shape)})


def group_norm(
    groups: int,
    channels: int,
    *,
    epsilon: float = 1e-5,
    affine: bool = True,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """Standardizes each group of channels in each row of ``[rows, channels, ...]``."""
    return leaf("groupNorm", locals())


def dropout(p: float) -> Layer:
    """In training, zeroes each value with probability p, and scales up the others."""
    return leaf("dropout", locals())


def relu() -> Layer:
    """``max(x, 0)``."""
    return leaf("relu", {})


def leaky_relu(negative_slope: float = 0.01) -> Layer:
    """``x`` above zero, and ``negative_slope * x`` below."""
    return leaf("leakyRelu", locals())


def relu6() -> Layer:
    """Holds each value between 0 and 6."""
    return leaf("relu6", {})


def prelu(channels: int = 1, *, weight_init: Init | None = None) -> Layer:
    """A leaky ReLU that learns one slope, or one for each channel of dimension 1."""
    return leaf("prelu", locals())


def elu(alpha: float = 1.0) -> Layer:
    """``x`` above zero, and ``alpha * (exp(x) - 1)`` below."""
    return leaf("elu", locals())


def hardsigmoid() -> Layer:
    """``relu6(x + 3) / 6``."""
    return leaf("hardsigmoid", {})


def hardswish() -> Layer:
    """``x * hardsigmoid(x)``."""
    return leaf("hardswish", {})


def mish() -> Layer:
    """``x * tanh(softplus(x))``."""
    return leaf("mish", {})


def sigmoid() -> Layer:
    """``1 / (1 + exp(-x))``."""
    return leaf("sigmoid", {})


def tanh() -> Layer:
    """The hyperbolic tangent."""
    return leaf("tanh", {})


def silu() -> Layer:
    """``x * sigmoid(x)``."""
    return leaf("silu", {})


def gelu() -> Layer:
    """The Gaussian error linear unit, in its exact form."""
    return leaf("gelu", {})


def gelu_tanh() -> Layer:
    """GELU in its approximation by tanh."""
    return leaf("geluTanh", {})


def softplus(beta: float = 1.0, threshold: float = 20.0) -> Layer:
    """``log(1 + exp(beta * x)) / beta``, and ``x`` beyond the threshold."""
    return leaf("softplus", locals())


def softmax(dim: int = -1) -> Layer:
    """Probabilities along a dimension. Cross-entropy needs none before it."""
    return leaf("softmax", locals())


def log_softmax(dim: int = -1) -> Layer:
    """The logarithm of :func:`softmax`."""
    return leaf("logSoftmax", locals())


def identity() -> Layer:
    """Gives its input."""
    return leaf("identity", {})


def flatten() -> Layer:
    """Merges all dimensions but the first."""
    return leaf("flatten", {})


def reshape(*shape: PerAxis) -> Layer:
    """Gives each row this shape, in which one size may be -1."""
    return leaf("reshape", {**locals(), "shape": _unpacked(shape)})


def transpose(dim0: int, dim1: int) -> Layer:
    """Swaps two dimensions. Dimension 0 counts the rows, and cannot be one of them."""
    return leaf("transpose", locals())


def embedding(
    count: int,
    width: int,
    *,
    padding_index: int | None = None,
    sparse: bool | None = None,
    weight_init: Init | None = None,
) -> Layer:
    """A vector for each id below ``count``: ``[rows, ...]`` to ``[rows, ..., width]``.

    The vector of ``padding_index`` starts as zeros and gets no gradient. With
    ``sparse``, a step reads and changes only the rows of its batch.
    """
    return leaf("embedding", locals())


def hashed_embedding(
    buckets: int,
    width: int,
    *,
    sparse: bool | None = None,
    weight_init: Init | None = None,
) -> Layer:
    """As :func:`embedding`, for any 64-bit ids, or a frame's strings.

    The ids of one bucket share a vector.
    """
    return leaf("hashedEmbedding", locals())


def embedding_bag(
    count: int,
    width: int,
    *,
    padding_index: int | None = None,
    length_power: float | None = None,
    weights: str | None = None,
    sparse: bool | None = None,
    weight_init: Init | None = None,
) -> Layer:
    """The mean of the vectors of a bag of ids: ``[rows, bag]`` to ``[rows, width]``.

    Args:
        padding_index: An id that fills up short rows, as -1 does, and is in no bag.
        length_power: The sum is divided by the bag's length to this power (1).
        weights: The input with a factor for each id: PyTorch's ``per_sample_weights``.
        sparse: As for :func:`embedding`.
    """
    return leaf("embeddingBag", locals())


def positions(length: int, width: int, *, weight_init: Init | None = None) -> Layer:
    """Adds a learned vector to each step of ``[rows, steps, width]``."""
    return leaf("positions", locals())


def normalize() -> Layer:
    """Scales each vector along the last dimension to length one."""
    return leaf("normalize", {})


def dot_products(fields: int, width: int) -> Layer:
    """The dot product of each pair of a row's vectors: (1, 0), (2, 0), (2, 1) and so on.

    It takes ``[rows, fields * width]`` or ``[rows, fields, width]``.
    """
    return leaf("dotProducts", locals())


def factorization_machine(fields: int, width: int) -> Layer:
    """The sum of all :func:`dot_products`, as ``[rows, 1]``."""
    return leaf("factorizationMachine", locals())


def cross_network(width: int, layers: int) -> Layer:
    """DCN v2's cross layers. Each gives ``x0 * linear(x) + x`` for the input ``x0``."""
    return leaf("crossNetwork", locals())


def rnn(
    input_size: int,
    hidden_size: int,
    *,
    layers: int = 1,
    bidirectional: bool = False,
    bias: bool = True,
    dropout: float = 0.0,
    last_state: bool = False,
    lengths: str | None = None,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """Elman's recurrent layer with tanh. The options are those of :func:`lstm`."""
    return leaf("rnn", locals())


def rnn_relu(
    input_size: int,
    hidden_size: int,
    *,
    layers: int = 1,
    bidirectional: bool = False,
    bias: bool = True,
    dropout: float = 0.0,
    last_state: bool = False,
    lengths: str | None = None,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """As :func:`rnn`, with ReLU."""
    return leaf("rnnRelu", locals())


def lstm(
    input_size: int,
    hidden_size: int,
    *,
    layers: int = 1,
    bidirectional: bool = False,
    bias: bool = True,
    dropout: float = 0.0,
    last_state: bool = False,
    lengths: str | None = None,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """From ``[rows, steps, input_size]`` to ``[rows, steps, hidden_size]``.

    Args:
        layers: How many are stacked.
        bidirectional: Also reads from the end, which doubles the output's width.
        dropout: Between stacked layers.
        last_state: Gives only the state after each whole sequence.
        lengths: Names the input with each row's number of real steps.
    """
    return leaf("lstm", locals())


def gru(
    input_size: int,
    hidden_size: int,
    *,
    layers: int = 1,
    bidirectional: bool = False,
    bias: bool = True,
    dropout: float = 0.0,
    last_state: bool = False,
    lengths: str | None = None,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """A gated recurrent unit. The options are those of :func:`lstm`."""
    return leaf("gru", locals())


def attention(
    width: int,
    heads: int,
    *,
    causal: bool = False,
    dropout: float = 0.0,
    bias: bool = True,
    lengths: str | None = None,
    padding_mask: str | None = None,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """Multi-head self-attention of ``[rows, steps, width]``.

    Args:
        causal: Whether a step sees only itself and the steps before it.
        lengths: Names the input with each row's number of real steps.
        padding_mask: Names an input ``[rows, steps]`` in which true marks padding.
    """
    return leaf("attention", locals())


def transformer_block(
    width: int,
    heads: int,
    hidden: int,
    causal: bool,
    *,
    dropout: float = 0.0,
    bias: bool = True,
    epsilon: float = 1e-5,
    lengths: str | None = None,
    padding_mask: str | None = None,
    weight_init: Init | None = None,
    bias_init: Init | None = None,
) -> Layer:
    """PyTorch's ``TransformerEncoderLayer`` with ``norm_first`` and GELU.

    ``hidden`` is the width between its two linear layers. See :func:`attention`.
    """
    return leaf("transformerBlock", locals())


def mean_over_time(*, lengths: str | None = None) -> Layer:
    """The mean of the steps: from ``[rows, steps, width]`` to ``[rows, width]``."""
    return leaf("meanOverTime", locals())


def last_step(*, lengths: str | None = None) -> Layer:
    """The last real step: from ``[rows, steps, width]`` to ``[rows, width]``."""
    return leaf("lastStep", locals())


def _unpacked(shape: tuple[PerAxis, ...]) -> object:
    """Sizes may come one by one, or as one list."""
    return shape[0] if len(shape) == 1 else shape
