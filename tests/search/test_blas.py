from threadpoolctl import threadpool_info, threadpool_limits

from coevolve.search.blas import one_blas_thread


def numpy_threads():
    return [each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]]


def test_the_callers_threads_come_back():
    with threadpool_limits(2, "blas"):
        with one_blas_thread():
            assert numpy_threads() == [1]
        assert numpy_threads() == [2]
