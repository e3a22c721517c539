/**
 * {@link kindling.tensor.Tensor}, its operations and their gradients. Names, argument order,
 * broadcasting, type promotion and the treatment of NaN are PyTorch's.
 */
package kindling.tensor;
