"""A set of fixed size that never forgets, for what must outlast both recent memory and the history."""

import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import blake2b

from langgraph_reminders import ReminderContext

_BYTES = 8192  # One bit for each value of a 16-bit hash.
_HASHES = struct.Struct(">6H")


class BloomFilter:
    """Fingerprints, kept in 11 KB of a reminder's memory from the first write on.

    One that was added is always found. So is one in 400 of the others once it holds 5,000, and one in 20 at 10,000.
    """

    def __init__(self, ctx: ReminderContext, key: str) -> None:
        self._memory, self._key = ctx.memory, key

    def __bool__(self) -> bool:
        return self._key in self._memory

    def __contains__(self, mark: str) -> bool:
        bits = self._bits()
        return all(bits[byte] >> bit & 1 for byte, bit in _places(mark))

    def update(self, marks: Iterable[str]) -> None:
        bits = self._bits()
        for mark in marks:
            for byte, bit in _places(mark):
                bits[byte] |= 1 << bit
        self._memory[self._key] = b64encode(bits).decode()

    def _bits(self) -> bytearray:
        return bytearray(b64decode(self._memory[self._key])) if self else bytearray(_BYTES)


def _places(mark: str) -> list[tuple[int, int]]:
    digest = blake2b(mark.encode(), digest_size=_HASHES.size).digest()
    return [divmod(number, 8) for number in _HASHES.unpack(digest)]
