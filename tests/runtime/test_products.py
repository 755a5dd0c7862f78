import pickle

import numpy as np
import pytest
from scipy import sparse

from labelwise.errors import ModelFileError
from labelwise.runtime.arrays import side_by_side, unchecked_csr
from labelwise.runtime.products import Factor, SparseFactor


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("depth", "width"), [(1, 1), (700, 33), (5, 70), (0, 3), (40_000, 2)])
def test_a_row_gets_the_same_bits_alone_as_in_any_batch(dtype, depth, width):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(depth, width)).astype(dtype)
    X = rng.normal(size=(23, depth)).astype(np.float32)
    factor = Factor(matrix)
    product = factor.applied_to(X)
    np.testing.assert_allclose(product, X.astype(float) @ matrix.astype(float), atol=2e-5 * depth**0.5 + 1e-7 * depth)
    for size in (1, 2, 5):
        parts = [factor.applied_to(X[start : start + size]) for start in range(0, len(X), size)]
        assert np.array_equal(np.concatenate(parts), product)


def test_sparse_products_are_those_of_scipy():
    X = sparse.random_array((9, 30), density=0.3, format="csr", dtype=np.float32, rng=0)
    matrix = sparse.random_array((30, 4), density=0.4, format="csr", rng=1)
    expected = (X @ matrix).toarray()
    np.testing.assert_allclose(SparseFactor(matrix).applied_to(X), expected, rtol=1e-5)
    np.testing.assert_allclose(Factor(matrix.toarray()).applied_to(X), expected, rtol=1e-5)


@pytest.mark.parametrize("factor", [Factor(np.ones((3, 2))), SparseFactor(sparse.eye_array(3))])
def test_rows_of_another_width_never_reach_a_kernel(factor):
    with pytest.raises(ModelFileError):
        factor.applied_to(np.ones((1, 4)))


def test_a_pickle_holds_no_layout_for_this_processor():
    factor = Factor(np.ones((3, 2), np.float16))
    factor.applied_to(np.ones((1, 3)))
    assert set(vars(pickle.loads(pickle.dumps(factor)))) == {"matrix"}


def test_the_quick_ways_to_build_one_row_give_sound_matrices():
    row = unchecked_csr(np.array([2.0, 3.0]), np.array([1, 4], np.int32), np.array([0, 2], np.int32), width=6)
    joined = side_by_side([np.array([[0.0, 7.0]]), row, row])
    joined.check_format(full_check=True)
    assert joined.toarray().tolist() == [[0, 7, *[0, 2, 0, 0, 3, 0] * 2]]
