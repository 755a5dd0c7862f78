"""A file of rows alone in a zip file, and the zip files that are something else."""

import gzip
import io
import zipfile

import pytest

import labelwise as lw
from labelwise.errors import InputError

ROWS = "x,tags\n5,a|b\n7,b\n"


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_folders_and_what_macos_adds_are_passed_over(method, write):
    files = {"out/": "", "out/.DS_Store": "\0", "out/rows.csv": ROWS, "__MACOSX/out/._rows.csv": "\0"}
    data = lw.read(write("a.zip", zip_of(files, method)), "tags")
    assert (data.X["x"].to_list(), data.Y.tolist()) == ([5, 7], [[1, 1], [0, 1]])


def test_the_name_of_the_file_within_shows_its_format(write):
    content = zip_of({"rows.svm.gz": gzip.compress(b"red,blue 1:5\nred 2:7\n")})
    assert lw.read(write("a.zip", content)).label_names == ["blue", "red"]


def test_mulans_xml_serves_a_zipped_file(write):
    write("birds.xml", '<labels><label name="y"/></labels>')
    content = zip_of({"birds.arff": "@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n5,1\n"})
    assert lw.read(write("birds.arff.zip", content)).label_names == ["y"]


def with_password(content):
    flags = content.rindex(b"PK\x01\x02") + 8
    return content[:flags] + b"\x01" + content[flags + 1 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zip_of({"a.csv": ROWS, "b.csv": ROWS}), 'holds 2 files: "a.csv", "b.csv". Unzip it'),
        (zip_of({}), "no file in it"),
        (zip_of({"out/": ""}), "no file in it"),
        (zip_of({"a.csv": ROWS})[:-30], "is damaged"),
        (zip_of({"a.csv": ROWS}, zipfile.ZIP_STORED).replace(b"7,b", b"8,b"), "is damaged"),
        (with_password(zip_of({"a.csv": ROWS})), "with no password"),
    ],
    ids=["several", "empty", "a folder", "cut short", "altered", "password"],
)
def test_another_zip_file_is_refused_with_its_cause(content, message, write):
    with pytest.raises(InputError, match=f"a.zip .*{message}"):
        lw.read(write("a.zip", content), "tags")


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "compressed twice"])
def test_the_limit_on_unpacking_is_counted_from_the_size_of_the_zip_file(pack, write):
    mebibyte = b"#" * 2**20 + b"\n"
    path = write("a.zip", zip_of({"a.svm": pack(b"1 1:1\n") + pack(mebibyte) * 70}))
    with pytest.raises(InputError, match=r"a\.zip unpacks to .* --limit unpacking=N"):
        lw.read(path, limits={"unpacking": 2000 if pack is gzip.compress else 250})
    assert lw.read(path, limits={"unpacking": 10**6}).X.shape == (1, 1)


def test_a_model_given_as_data_is_called_a_model(write, tmp_path):
    lw.save(lw.MultilabelLogistic().fit([[0, 1], [1, 0]], [{"b"}, {"a"}]), tmp_path / "m.lw")
    with pytest.raises(InputError, match=r"m\.lw is a labelwise model file, not data"):
        lw.read(tmp_path / "m.lw")
    assert lw.read(write("a.zip", zip_of({"manifest.json": '[{"x": 5}]'}))).X.rows() == [(5,)]
