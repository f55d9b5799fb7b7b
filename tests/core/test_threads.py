import time

import pytest

from aplens._util.threads import WORTH_THREADS, in_parallel


def test_results_keep_their_order_whichever_ends_first():
    assert in_parallel(lambda k: time.sleep(0.002 * (k % 3)) or k * k, range(20), WORTH_THREADS) == [
        k * k for k in range(20)
    ]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_any_thread_is_raised_and_ends_the_work(failing):
    begun = []

    def work(k):
        begun.append(k)
        time.sleep(0.001)
        return 1 / (k - failing)

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, range(5000), WORTH_THREADS)
    assert len(begun) < 5000
