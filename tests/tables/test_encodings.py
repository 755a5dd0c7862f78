"""Short files read right in each common encoding."""

import pytest

import labelwise as lw
from labelwise.errors import InputError, LabelwiseWarning
from labelwise.tables.formats import source
from labelwise.tables.formats.detect import read_table
from labelwise.tables.formats.options import ReadOptions

WESTERN = [
    ("le café est froid", "qualité"),
    ("die Größe stimmt nicht", "Rückgabe"),
    ("el niño no recibió nada", "envío"),
    ("it\u2019s £5 too much", "billing"),
    ("charged 5 € twice", "billing"),
]
OTHERS = {
    "cp1251": ("посылка так и не пришла", "доставка"),
    "koi8-r": ("посылка так и не пришла", "доставка"),
    "cp1250": ("przesyłka nie dotarła, proszę o zwrot pieniędzy", "płatność"),
    "cp1253": ("το δέμα δεν έφτασε ποτέ", "αποστολή"),
    "cp932": ("荷物がまだ届いていません", "配送"),
    "gbk": ("我的包裹还没有送到", "物流"),
    "cp949": ("택배가 아직 도착하지 않았습니다", "배송"),
}


def rows_read(write, row, encoding):
    content = "text\ttags\n{}\t{}\n".format(*row).encode(encoding)
    table = read_table(write("a.tsv", content), ReadOptions())
    assert table.names == ("text", "tags")
    return table.frame.rows()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("row", WESTERN)
def test_one_row_of_western_text_is_read_as_written(row, encoding, write):
    assert rows_read(write, row, encoding) == [row]


@pytest.mark.filterwarnings("ignore:.*few letters")
@pytest.mark.parametrize(("encoding", "row"), OTHERS.items())
def test_one_row_of_another_script_is_read_as_written(encoding, row, write):
    assert rows_read(write, row, encoding) == [row]


@pytest.mark.parametrize("text", ["\x1b[31mfailed\x1b[0m", "~{ab~} +AGE-", '<meta charset="koi8-r"> é'])
def test_utf_8_is_not_mistaken_for_what_its_cells_hold(text, write):
    assert rows_read(write, (text, "log"), "utf-8") == [(text, "log")]


@pytest.mark.parametrize("n_bytes", [10, 13, 14], ids=["before the letter", "within it", "after it"])
def test_utf_8_is_read_wherever_the_start_of_the_file_ends(n_bytes, write, monkeypatch):
    monkeypatch.setattr(source, "_HEAD_BYTES", n_bytes)
    monkeypatch.setattr(source, "_BLOCK_BYTES", n_bytes)
    assert lw.read(write("a.csv", "x,tags\n1,café\n"), "tags").label_names == ["café"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1251"])
def test_the_start_of_a_long_file_shows_its_encoding(encoding, write, monkeypatch):
    monkeypatch.setattr(source, "_HEAD_BYTES", 500)
    monkeypatch.setattr(source, "_BLOCK_BYTES", 500)
    content = ("x,tags\n" + "1,доставка посылки\n" * 60).encode(encoding)
    assert lw.read(write("a.csv", content), "tags").label_names == ["доставка посылки"]


def test_a_doubtful_guess_is_warned_of_and_can_be_overruled(write):
    path = write("a.csv", "x,tags\n£5,a\n£7,b\n".encode("cp1252"))
    with pytest.warns(LabelwiseWarning, match="a.csv is read as .* use --encoding"):
        lw.read(path, "tags")
    assert lw.read(path, "tags", encoding="cp1252").X["x"].to_list() == [5, 7]


def test_a_picture_is_refused(write):
    with pytest.raises(InputError, match=r"a\.png is not utf-8 throughout\. If it is text"):
        lw.read(write("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256))))
