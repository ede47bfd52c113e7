"""Text from a file, however an editor saved it."""

import math
import tokenize
from pathlib import Path

from coevolve.api.files.limits import FILE_BYTES, MEGABYTE
from coevolve.core.errors import InputError, did_you_mean

# Text with a line end holds a zero byte in the wide encodings, and in no other. Plain utf_16 needs a byte-order mark.
NARROW, WIDE = ["utf_8", "utf_16", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# charset-normalizer's own bound on the share of a text that looks garbled.
MOST_CHAOS = 0.2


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

    Python source is read as Python reads it. Any other file may be UTF-8, UTF-16, UTF-32 or Windows-1252.
    """
    content = read_bytes(path, limit=limit)
    text = _python_source(path) if path.suffix == ".py" else _decoded(content, path)
    if "\0" in text:
        raise InputError(f"{path} holds binary data, not text. Save it as plain text in UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _python_source(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not text that Python can read: {error}. Save the file as UTF-8.") from None


def _decoded(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    encodings = WIDE if b"\0" in content else NARROW
    matches = from_bytes(content, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    # Valid UTF-8 is never an accident, though a short table of symbols can look more like language in Windows-1252.
    match = next((each for each in matches if "utf_8" in each.could_be_from_charset), matches.best())
    if match is None or (match.chaos > MOST_CHAOS and not match.bom and "utf_8" not in match.could_be_from_charset):
        zeros = "holds zero bytes, and " if encodings is WIDE else ""
        raise InputError(f"{path} {zeros}is not text in UTF-8, UTF-16 or Windows-1252. Save it as plain text in UTF-8.")
    return str(match)


def _neighbours(path: Path) -> str:
    try:
        advice = did_you_mean(path.name, (other.name for other in path.parent.iterdir()))
    except OSError:
        advice = ""
    return advice if advice.startswith("Did") else "Check the name and the folder."
