"""The file formats. Each reader yields tables of a bounded size, so that no file need fit in memory.

To add a format, write a module that declares a `Format` (see `declaration.py`), and give it a line below.
"""

FORMATS = {
    "csv": "labelwise.tables.formats.delimited:CSV",
    "xlsx": "labelwise.tables.formats.workbook:WORKBOOK",
    "parquet": "labelwise.tables.formats.parquet:PARQUET",
    "json": "labelwise.tables.formats.json_files:JSON",
    "jsonl": "labelwise.tables.formats.json_files:JSON_LINES",
    "arff": "labelwise.tables.formats.arff:ARFF",
    "fasttext": "labelwise.tables.formats.fasttext:FASTTEXT",
    "libsvm": "labelwise.tables.formats.libsvm:LIBSVM",
}
"""Where each format is declared, by the name that `--format` takes and that model files keep.

Of two formats with equal claims to a file, the earlier reads it. They are named and not imported, so that the command
line can list them without loading Polars.
"""
