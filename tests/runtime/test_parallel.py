import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import parallel_config
from sklearn import config_context, get_config

from labelwise.errors import recording_warnings, warn
from labelwise.runtime import progress
from labelwise.runtime.parallel import run_tasks


def test_threads_have_the_callers_configuration():
    with config_context(assume_finite=True):
        assert run_tasks(lambda: get_config()["assume_finite"], [()] * 4, 2) == [True] * 4


@pytest.mark.parametrize("n_jobs", [100_000, 10**30, -(10**30)])
def test_any_number_of_jobs_starts_few_threads(n_jobs):
    assert max(run_tasks(threading.active_count, [()] * 3, n_jobs)) < 1000


class Steps(list):
    step = list.append

    def __reduce__(self):
        raise TypeError("a terminal cannot be pickled")


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
def test_calls_side_by_side_each_get_their_own_progress_and_warnings():
    both_listen = threading.Barrier(2, timeout=60)

    def task(name):
        progress.step(name)
        warn(name)

    def call(name):
        steps = Steps()
        with progress.listening(steps), recording_warnings() as warnings:
            both_listen.wait()
            run_tasks(task, [(name,)] * 3, 2)
            both_listen.wait()
        return list(steps), warnings

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(call, "ab")) == [(["a"] * 3, ["a"]), (["b"] * 3, ["b"])]


def test_a_listener_stays_in_its_process():
    with progress.listening(Steps()), parallel_config("loky"):
        assert run_tasks(progress.current_listener, [()] * 2, 2) == [None, None]
