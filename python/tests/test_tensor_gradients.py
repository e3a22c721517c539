"""Gradients, optimizers and decompositions of distributed tensors, against NumPy."""

import kindling
import numpy as np
import pytest
from kindling import DistributedOptimizer, DistributedTensor, optim, tensor

pytestmark = pytest.mark.classic

A = np.random.default_rng(0).normal(size=(9, 3))
Y = np.random.default_rng(1).normal(size=9)


@pytest.fixture
def x(spark):
    return DistributedTensor.of(spark, A, (4, 3))


def test_gradients_pass_through_numpys_operators_and_indexing(x):
    assert x.require_grad().grad is None
    (np.sin(x[::2]) * 3).sum().backward()
    expected = 3 * np.cos(A) * (np.arange(9) % 2 == 0)[:, None]
    np.testing.assert_allclose(x.grad.numpy(), expected)
    np.testing.assert_allclose(tensor.grad((x * x).sum(), x).numpy(), 2 * A)
    with kindling.no_grad():
        assert not (x + 1).requires_grad
        assert x.qr().r.shape == (3, 3)
    with pytest.raises(kindling.KindlingException, match="detach"):
        x.qr()


def test_an_optimizer_takes_stored_or_given_gradients(spark, x):
    w = DistributedTensor.zeros(spark, 3, dtype=np.float64)
    run = DistributedOptimizer(optim.sgd(0.1), {"w": w})
    ((x @ w - Y) ** 2).sum().backward()
    run.step()
    first = 0.2 * A.T @ Y
    np.testing.assert_allclose(w.numpy(), first)

    value, gradients = tensor.value_and_grad({"w": w}, lambda p: p["w"] @ p["w"])
    assert value == pytest.approx(first @ first)
    run.follow(optim.Schedule.exponential(0.5), 1, 2)
    run.step(gradients)
    np.testing.assert_allclose(w.numpy(), 0.9 * first)


def test_lbfgs_calls_back_for_the_loss_and_passes_its_errors_on(spark):
    w = DistributedTensor.zeros(spark, 2, dtype=np.float64)
    result = tensor.lbfgs([w], lambda: ((w - np.array([3, 4])) ** 2).sum())
    assert result.stop == "converged"
    np.testing.assert_allclose(w.numpy(), [3, 4])
    with pytest.raises(ZeroDivisionError):
        tensor.lbfgs([w], lambda: 1 / 0)


def test_decompositions_give_numpys_answers(x):
    q, r = x.qr()
    np.testing.assert_allclose((q @ r).numpy(), A)
    u, s, vh = x.svd()
    np.testing.assert_allclose((u * s @ vh).numpy(), A)
    np.testing.assert_allclose(x.randomized_svd(2, 0).s, np.linalg.svd(A)[1][:2])
    np.testing.assert_allclose(x.lstsq(Y), np.linalg.lstsq(A, Y, rcond=None)[0])
    pca = x.pca(1)
    largest = np.linalg.eigvalsh(np.cov(A.T))[-1:]
    np.testing.assert_allclose(pca.explained_variance, largest)
    np.testing.assert_allclose(pca.transform(x).numpy().var(ddof=1), largest)
    np.testing.assert_allclose(np.einsum("i,ij->j", Y, x).numpy(), Y @ A)
