import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, islice

import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from napari_asm.core.threads import map_threads, serial_blas


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_results_come_in_order_and_an_endless_input_is_not_read_ahead():
    numbers = count()
    assert list(islice(map_threads(lambda n: n * n, numbers, 2), 5)) == [0, 1, 4, 9, 16]
    assert next(numbers) < 12


def test_blas_is_restored_by_the_last_to_leave_from_any_thread():
    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        before = blas_threads()
        assert set(before) == {2} or sys.platform == "darwin"  # Accelerate cannot be asked
        fit, batch = ExitStack(), ExitStack()
        fit.enter_context(serial_blas)
        other.submit(batch.enter_context, serial_blas).result()
        fit.close()
        assert blas_threads() == [1] * len(before)
        other.submit(batch.close).result()
        assert blas_threads() == before
