import errno

import pytest

from labelwise.errors import InputError
from labelwise.runtime.files import replacing


def test_a_full_disk_leaves_the_old_file_whole_and_no_litter(write):
    path = write("out.csv", "old")

    def fill_the_disk():
        with replacing(path) as file:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        fill_the_disk()
    assert [(each.name, each.read_text()) for each in path.parent.iterdir()] == [("out.csv", "old")]
