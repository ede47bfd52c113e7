"""Text from a file, however an editor saved it."""

import codecs
import re
from pathlib import Path

from coevolve.api.files.limits import FILE_BYTES, MEGABYTE
from coevolve.core.errors import InputError, did_you_mean

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
DECLARATION = re.compile(rb"\A(?:[ \t]*(?:#[^\r\n]*)?\r?\n)??[ \t]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
UTF8_CHARACTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
# Western words have an accent here and there. Cyrillic, Greek or Japanese read as Western are accents throughout.
FOREIGN_WORD = re.compile(rb"[\xc0-\xff]{4}|[\x80-\xff]{6}")


def read_bytes(path: Path, *, limit: int = FILE_BYTES) -> bytes:
    """The content of an ordinary file of at most `limit` bytes."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Save its content as a file, and name that.")
        if (size := path.stat().st_size) > limit:
            raise InputError(
                f"{path} holds {size / MEGABYTE:,.1f} MB, above the limit of {limit / MEGABYTE:,.0f} MB for a file of "
                "this kind. Check that it is the right file, or use a part of it."
            )
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. {_neighbours(path)}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from None


def read_text(path: Path, *, limit: int = FILE_BYTES) -> str:
    """The text, with no byte-order mark and with "\\n" for each line end.

    UTF-8, UTF-16, UTF-32 and the Western Windows code page are recognised, and a Python file may declare another.
    """
    content = read_bytes(path, limit=limit)
    encoding = _encoding(content, path)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}:{line}: byte 0x{content[error.start]:02x} is not {encoding} text. Save the file as UTF-8."
        ) from None
    if "\0" in text:
        raise InputError(f"{path} holds binary data, not text. Save it as plain text in UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(content: bytes, path: Path) -> str:
    for mark, encoding in MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:2048]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 8, 8 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    if b"\0" in head:
        return "latin-1"  # Decodes anything, so that the file is then refused as binary.
    if _decodes(content, "utf-8"):
        return "utf-8"
    if path.suffix == ".py" and (declared := DECLARATION.match(content)) and _decodes(content, declared[1].decode()):
        return declared[1].decode()
    # Damaged UTF-8 and other code pages would decode as Western without an error, into the wrong letters.
    return "utf-8" if UTF8_CHARACTER.search(content) or FOREIGN_WORD.search(content) else "cp1252"


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except (UnicodeDecodeError, LookupError):
        return False
    return True


def _neighbours(path: Path) -> str:
    try:
        advice = did_you_mean(path.name, (other.name for other in path.parent.iterdir()))
    except OSError:
        advice = ""
    return advice if advice.startswith("Did") else "Check the name and the folder."
