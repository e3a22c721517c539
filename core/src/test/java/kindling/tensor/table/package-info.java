/**
 * The table of operations, and the tests that run over all of it.
 *
 * <p>A row gives an operation in Java and in PyTorch, with its inputs. {@code Variant} derives
 * other dtypes, special values and degenerate shapes from it. After changing a row, run {@code
 * core/src/test/python/make_fixtures.py} with a Python that has PyTorch.
 */
package kindling.tensor.table;
