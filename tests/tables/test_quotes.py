"""A stray quote swallows no row unnoticed, and a sound cell of several lines gets no warning."""

import csv
import io

import pytest

from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables.formats.chunks import BadRow
from labelwise.tables.formats.detect import read_rows, read_table
from labelwise.tables.formats.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("error::labelwise.errors.LabelwiseWarning")
PAST_THE_HEAD = 1100


def filler(n_rows):
    return f"0,{'word ' * 200}end,a\n" * n_rows


def live(path):
    """Each row's first cell, or its fault."""
    found = []
    for chunk in read_rows(path, ReadOptions(live=True, chunk_rows=1000)):
        found += [chunk] if isinstance(chunk, BadRow) else chunk.frame[:, 0].to_list()
    return found


@pytest.mark.parametrize("separator", ",\t;|")
@pytest.mark.parametrize("n_above", [0, PAST_THE_HEAD])
def test_two_stray_quotes_that_pair_up_get_a_warning(separator, n_above, write):
    text = "id,text,tags\n" + filler(n_above) + '1,"Thank you,a\n2,I love this,b\n3,I hate it",a\n4,sorry,b\n'
    with pytest.warns(LabelwiseWarning, match=f"line {n_above + 2}: a quote .* line {n_above + 4}.* remove"):
        read_table(write("a.csv", text.replace(",", separator)), ReadOptions())


@pytest.mark.parametrize(
    "text",
    [
        'text\n"Thank you\nI love this\nI hate it"\nsorry\n',
        'id, text\n1, "Thank you\n2, I hate it"\n3, sorry\n',
        'text,tags\n"Thank you,\nI hate it",\nsorry,\n',
        'id,text\n1,"Thank you\n' + "2,fine\n" * 9 + '3,well, no\n4,I hate it"\n',
        'id,text\nT1,"Thank you\nT2, I love this\nT10, well, I hate it"\nT11,sorry\n',
    ],
    ids=["one column", "spaced", "empty last cell", "one ragged row", "prose after ids"],
)
def test_rows_that_resemble_prose_get_the_warning_too(text, write):
    with pytest.warns(LabelwiseWarning, match="line 2: a quote"):
        read_table(write("a.csv", text), ReadOptions())


@pytest.mark.parametrize("last", ["I hate it", 'I "hate" it', '"I" hate it'])
def test_a_tsv_whose_first_quote_is_past_the_head_keeps_its_rows(last, write):
    text = "id,text,tags\n" + filler(PAST_THE_HEAD) + f'1,"Thank you,a\n2,I love this,b\n3,{last},a\n'
    table = read_table(write("a.tsv", text.replace(",", "\t")), ReadOptions())
    assert table.frame["text"][-3:].to_list() == ['"Thank you', "I love this", last]
    assert table.lines[-1] == PAST_THE_HEAD + 4


@pytest.mark.parametrize(
    "rest",
    ['3,fine,b\n4,"a sound\ncell",a\n', "3,fine,b\n4,no quote,a\n", '3,fine,b\n4,ends elsewhere,a"\n'],
    ids=["next quote", "end of file", "another column"],
)
def test_a_stream_loses_only_the_row_with_the_stray_quote(rest, write):
    path = write("a.csv", 'id,text,tags\n1,hello,a\n2,"Thank you,a\n' + rest)
    first, bad, *others = live(path)
    assert (first, others) == ("1", ["3", "4"])
    assert "line 3" in bad.message
    with pytest.raises(InputError, match=r"line 3: .* any quote inside it must be doubled"):
        read_table(path, ReadOptions())


def test_a_stream_does_not_wait_for_a_closing_quote(write):
    found = live(write("a.csv", 'id,text\n1,"Thank you\n' + "2,fine\n" * 200))
    assert "still open after 50 lines" in found[0].message
    assert found[1:] == ["2"] * 200


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("columns", [["text"], ["text", "tags"], ["id", "text"], ["id", "text", "tags"]])
def test_sound_cells_of_several_lines_are_silent(separator, columns, write):
    texts = ["Hello,\nmy bill is late", "Hi, Bob\nthanks", "Dear sir\nwell, no", 'She said\n\n"no"', "plain"]
    writer = csv.DictWriter(file := io.StringIO(), columns, extrasaction="ignore", delimiter=separator)
    writer.writeheader()
    writer.writerows({"id": at, "text": text, "tags": "a"} for at, text in enumerate(texts))
    assert read_table(write("a.csv", file.getvalue()), ReadOptions()).frame["text"].to_list() == texts


def test_a_head_that_ends_inside_a_sound_cell_does_not_turn_quoting_off(write):
    cell = "a line of the letter\n" * 5000
    assert len(read_table(write("a.csv", "text\n" + f'"{cell}"\n' * 12), ReadOptions())) == 12
