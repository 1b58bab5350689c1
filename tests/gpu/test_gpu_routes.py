"""Which kernels and routines do the work, and that teams of any shape give the same results."""

import numpy as np
import pytest
from matrices import FLOATS, general
from numpy.linalg import LinAlgError
from operations import BY_NAME, OPERATIONS, PLAIN
from standin import cusolver
from standin.runtime import ATTRIBUTES, SHARED_BYTES, recording
from support import each, ignoring_condition

from pyblasops import gpu
from pyblasops.gpu import _launching, _records, _routines, _tasks

FACTORISATIONS = [operation for operation in OPERATIONS if operation.is_factorisation]
COMPOSED = {"pinv", "lstsq", "polar", "powm", "cond"}


def logged(operation, fake, operands, **keywords):
    operands = fake.put(operands)
    with recording() as log:
        operation.call(gpu, operands, **keywords)
    return log


@each(FACTORISATIONS, where=lambda x: x.function not in COMPOSED and "hermitian" not in x.keywords)
def test_small_matrices_take_one_launch(operation, fake, rng):
    for size, batch in [(8, (9,)), ((40, 3, 2), (2, 3)), (12, ())]:
        log = logged(operation, fake, operation.draw(rng, "complex64", size, batch))
        assert (len(log.kernels), log.calls) == (1, [])


@each(PLAIN, where=lambda operation: operation.is_factorisation)
def test_no_call_is_made_for_each_matrix(operation, fake, rng):
    def calls(count):
        operands = operation.draw(rng, "float32", (40, 36, 1), (count,))
        log = logged(operation, fake, operands)
        return len(log.calls), len(log.kernels)

    assert calls(2) == calls(5)


@each(PLAIN, where=lambda operation: operation.is_factorisation)
def test_a_repeated_call_neither_checks_nor_plans(operation, either_route, fake, rng, monkeypatch):
    operation.call(fake, operation.draw(rng, batch=(2,)))
    monkeypatch.delattr(_records, "infer")
    monkeypatch.delattr(_launching, "Launch")
    operands = operation.draw(rng, batch=(2,))
    operation.check(operation.call(fake, operands), operands)


@pytest.mark.parametrize(
    ("name", "batch", "routines"),
    [
        ("inv", (), "dgetrf dgetrs"),
        ("inv", (9,), "dgetrfBatched dgetriBatched"),
        ("det", (9,), "dgetrfBatched"),
        ("solve", (9,), "dgetrfBatched dgetrsBatched"),
        ("solve", [(), (9,)], "dgetrf dgetrs"),
        ("solve", [(2, 1), (9,)], "dgetrfBatched dgetrsBatched"),
        ("cho_solve", (9,), "dtrsmBatched dtrsmBatched"),
        ("cholesky", (9,), "dpotrfBatched"),
        ("eigh", (), "xsyevd"),  # whose workspace is counted in 64 bits
        ("eigh", (9,), "dsyevjBatched"),
        ("svd", (), "dgesvd"),
    ],
)
def test_the_routines_for_large_matrices(name, batch, routines, by_library, fake, rng):
    operands = BY_NAME[name].draw(rng, batch=batch)
    log = logged(BY_NAME[name], fake, operands)
    assert log.routines == routines.split()
    if routines.startswith("dgetrfBatched"):
        assert log.calls[0][1]["batchSize"] == operands[0][..., 0, 0].size


@pytest.mark.parametrize("name", ["cholesky", "cholesky-upper"])
def test_cholesky_takes_the_faster_triangle(name, by_library, fake, rng):
    log = logged(BY_NAME[name], fake, BY_NAME[name].draw(rng))
    assert {arguments["uplo"] for _, arguments in log.calls} == {0}


@each(FACTORISATIONS, where=lambda operation: operation.stacks)
@pytest.mark.parametrize(("limit", "value"), [("_MAX_BATCH", 2), ("_ROWS_PER_CALL", 0.1)])
def test_stacks_beyond_batched_routines(
    operation, limit, value, by_library, device, rng, monkeypatch
):
    monkeypatch.setattr(_routines, limit, value)
    batch = [(5, 1), (5, 1), (2,)][-len(operation.operands) :] if operation.broadcasts else (5,)
    operands = operation.draw(rng, "complex128", (4, 3, 2), batch)
    operation.check(operation.call(device, operands), operands)


@pytest.mark.parametrize(("name", "batch"), [("svd", ()), ("eigh", ()), ("lstsq", (2,))])
def test_an_iteration_that_fails_is_an_error(name, batch, by_library, fake, rng, monkeypatch):
    monkeypatch.setattr(cusolver, "converges", lambda routine, a: False)
    with pytest.raises(LinAlgError, match="did not converge") as caught:
        BY_NAME[name].call(fake, BY_NAME[name].draw(rng, batch=batch))
    assert caught.value.indices == list(np.ndindex(batch))


@each(FACTORISATIONS)
def test_teams_of_several_threads(operation, cooperating, rng):
    for size, batch in [((4, 3, 2), (5,)), ((9, 11, 3), ())]:
        operands = operation.draw(rng, rng.choice(FLOATS), size, batch)
        operation.check(operation.call(cooperating, operands), operands)


@each(PLAIN, where=lambda operation: operation.is_factorisation and operation.takes_errors)
@ignoring_condition
def test_teams_agree_on_hard_matrices(operation, cooperating, rng):
    """These take the rare paths, on which a missing barrier would show."""
    operands = operation.draw(rng, "float64", 9, (5,))
    units = 2.0 ** rng.integers(-40, 40, 9)
    a = operands[0]
    a[0], a[1], a[2], a[3] = 0, 1, a[2] * units * units[:, None], np.nan
    alike = [operation.call(cooperating, operands, errors="nan") for _ in range(2)]
    np.testing.assert_equal(*alike)  # the threads take their turns in both orders


@each(PLAIN, where=lambda operation: operation.is_factorisation)
def test_matrices_that_do_not_fit_shared_memory(operation, fake, rng, monkeypatch):
    monkeypatch.setitem(ATTRIBUTES, SHARED_BYTES, _launching._STATIC_SHARED_BYTES)
    operands = operation.draw(rng, "float64", (4, 3, 2), (9,))
    operation.check(operation.call(fake, operands), operands)


@each(FACTORISATIONS, where=lambda operation: operation.operands[-1].axes == "*nk")
def test_many_right_hand_sides(operation, device, rng):
    for size, batch in [((3, 3, 2 * _tasks._CHUNK_ELEMENTS + 1), ()), ((9, 9, 1), [(), (), (70,)])]:
        batch = batch and batch[-len(operation.operands) :]
        operands = operation.draw(rng, "float32", size, batch)
        operation.check(operation.call(device, operands), operands)


def test_a_small_product_is_one_launch_on_any_strides(fake, rng):
    a, b = general(rng, (2, 7, 1, 6, 8), "float32")
    operands = [a[..., ::-2, ::2], b[:, 0, :4, ::3]]
    log = logged(BY_NAME["matmul"], fake, operands)
    assert (len(log.kernels), log.calls, len(log.allocations)) == (1, [], 1)
