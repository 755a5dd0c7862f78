"""The encoding of a file: the one that the user names, or else the one that chardet finds."""

import chardet

from labelwise.errors import InputError, quoted, warn

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_WESTERN = "cp1252"
_OTHER_ALPHABETS = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r")
_EAST_ASIAN = ("cp932", "euc-jp", "gb18030", "big5hkscs", "cp949")
"""Only these common encodings are candidates, as each rare one makes a wrong guess likelier in a short file."""
_LEAST_CONFIDENCE = 0.3
"""A few rows of Western text may be taken for another alphabet, but seldom with more confidence than this."""
_NOT_ASCII = bytes(range(128, 256))


def known_encoding(encoding: str) -> str:
    """The user's name of an encoding, once Python is seen to know it."""
    try:
        b"text".decode(encoding, errors="ignore")
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {quoted(encoding)}. Try utf-8, utf-16 or cp1252.") from None
    return encoding


def guess_encoding(start: bytes, source: str, goes_on: bool) -> str:
    """The encoding that a file's first bytes suggest. A doubtful guess at an unusual one is warned of.

    Bytes that suggest none, such as plain ASCII, are UTF-8: a letter outside ASCII may yet follow them.
    If the file `goes_on`, its `start` may end in half a letter, which is not looked at.
    """
    n_bytes = len(start.rstrip(_NOT_ASCII) if goes_on else start)
    found = chardet.detect(
        start,
        max_bytes=n_bytes or len(start) + 1,
        include_encodings=(*_UNICODE, _WESTERN, *_OTHER_ALPHABETS, *_EAST_ASIAN),
        prefer_superset=False,
        compat_names=False,
    )
    encoding = found["encoding"]
    if encoding is None or encoding == "ascii":
        return "utf-8"
    if encoding not in (*_UNICODE, _WESTERN) and found["confidence"] < _LEAST_CONFIDENCE:
        warn(f"{source} is read as {encoding}, but few letters show that. If not, use --encoding, such as cp1252.")
    return encoding
