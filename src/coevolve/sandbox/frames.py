"""What the engine and the fork server's processes say to each other before any untrusted code runs.

Frames flow one way, from the engine into the sandbox, which is why `marshal` is safe for them. What comes back from
untrusted code is read by `wire` alone.
"""

import marshal
import os
import struct
from typing import Any

NEWS = struct.Struct("qqd")  # A kind, a number, and CPU seconds.
STARTED, EXITED, FAILED = range(3)  # Their numbers are a process id, a wait status and an errno.
_LENGTH = struct.Struct("Q")


def frame(value: Any) -> bytes:
    body = marshal.dumps(value)
    return _LENGTH.pack(len(body)) + body


def read_frame(descriptor: int) -> Any:
    """The next value, or None at the end. Reads not a byte more: what follows may be a command's input."""
    head = _read(descriptor, _LENGTH.size)
    return marshal.loads(_read(descriptor, _LENGTH.unpack(head)[0])) if head else None


def _read(descriptor: int, size: int) -> bytes:
    parts = []
    while size and (part := os.read(descriptor, min(size, 1 << 16))):
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
