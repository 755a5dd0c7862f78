import errno
from pathlib import Path

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from labelwise.runtime import progress
from labelwise.runtime.compiling import kernel


def double(x):
    return 2 * x


class Notices(list):
    def step(self, text):
        pass

    def notice(self, text):
        self.append(text)


@pytest.fixture
def notices(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    heard = Notices()
    with progress.listening(heard):
        yield heard


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "spoil",
    [lambda content: b"", lambda content: content[: len(content) // 2], lambda content: bytes(len(content))],
    ids=["empty", "cut short", "zeros"],
)
def test_a_broken_cache_file_is_named_and_rebuilt(notices, tmp_path, suffix, spoil):
    first = kernel(double)
    assert (first(2), first(0.25)) == (4, 0.5)
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(spoil(path.read_bytes()))
    notices.clear()
    second = kernel(double)
    assert (second(0.25), second(2)) == (0.5, 4)
    assert f"Numba's cache, {tmp_path}" in notices[0]
    notices.clear()
    third = kernel(double)
    assert (third(2), third(0.25)) == (4, 0.5)
    assert (notices, third.stats.cache_hits.total()) == ([], 2)


def test_a_full_disk_costs_only_the_cache(notices, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", refuse)
    assert kernel(double)(2) == 4
    assert "cannot be written (No space left on device)" in notices[-1]


def test_no_other_module_caches_compiled_code():
    package = Path(progress.__file__).parents[1]
    assert [path.name for path in package.rglob("*.py") if "njit" in path.read_text()] == ["compiling.py"]
