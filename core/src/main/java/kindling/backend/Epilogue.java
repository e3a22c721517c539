package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * What follows a convolution in scoring, and is done while its outputs are in the cache: {@code (y
 * - center) * scale + shift}, plus the residual, and perhaps a ReLU. The three have a value for
 * each channel. It rounds as batch norm and those operations do by themselves.
 */
public record Epilogue(
    Strided center, Strided scale, Strided shift, @Nullable Strided residual, boolean relu) {}
