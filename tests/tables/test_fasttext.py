"""Where a fastText label ends."""

import pytest

from labelwise.errors import LabelwiseWarning
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions


def rows_of(path, **options):
    return read_table(path, ReadOptions(**options)).frame.rows()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("__label__San\xa0José late, again", ["San\xa0José"]),
        ("late,\xa0again __label__10\u202fkg", ["10\u202fkg"]),
        ("__label__a\xa0__label__b\xa0 late, again", ["a", "b"]),
        ("__label__a\xa0late,\xa0again", ["a"]),
        ("__label__a\u3000late, again", ["a"]),
        ("__label__a, late, again", ["a"]),
        ("__label__a; __label__b;\tlate, again", ["a", "b"]),
        ("__label__a,__label__b late, again", ["a", "b"]),
        ("__label__food,_drink late, again", ["food,_drink"]),
        ("__label__, late, again", [","]),
    ],
)
def test_a_name_keeps_its_no_break_spaces_and_loses_a_last_comma(line, labels, write):
    assert rows_of(write("a.txt", f"{line}\n__label__z fine\n")) == [(labels, "late, again"), (["z"], "fine")]


@pytest.mark.parametrize("mark", ",;|")
def test_a_mark_in_a_label_on_every_line_starts_the_text(mark, write):
    path = write("a.txt", "__label__a#so late, again\n__label__a __label__b#lost\n__label__b# ok\n".replace("#", mark))
    with pytest.warns(LabelwiseWarning, match="taken to start the text.* --separator space"):
        assert rows_of(path) == [(["a"], "so late, again"), (["a", "b"], "lost"), (["b"], "ok")]


@pytest.mark.filterwarnings("error")
def test_the_user_may_say_whether_a_comma_ends_a_name(write):
    path = write("a.txt", "__label__1,000 or more\n")
    assert rows_of(path, separator="space") == [(["1,000"], "or more")]
    assert rows_of(path, separator="comma") == [(["1"], "000 or more")]


def test_a_label_within_a_word_is_not_lost_in_silence(write):
    with pytest.warns(LabelwiseWarning, match="line 2: __label__ within a word"):
        assert rows_of(write("a.txt", "__label__a late\nlost.__label__b\n"))[1] == ([], "lost.__label__b")
