import threading

import pytest
from sklearn import config_context, get_config

from labelwise.runtime.parallel import run_tasks


def test_threads_have_the_callers_configuration():
    with config_context(assume_finite=True):
        assert run_tasks(lambda: get_config()["assume_finite"], [()] * 4, 2) == [True] * 4


@pytest.mark.parametrize("n_jobs", [100_000, 10**30, -(10**30)])
def test_any_number_of_jobs_starts_few_threads(n_jobs):
    assert max(run_tasks(threading.active_count, [()] * 3, n_jobs)) < 1000
