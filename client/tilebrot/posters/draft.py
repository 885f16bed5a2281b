"""A result that is written where it will stay, piece after piece, with no copy through the spool."""

import contextlib
import os
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple, Self

from isal import isal_zlib

from tilebrot.spool import Spool

_RECORD = struct.Struct(">QI")  # the length and the CRC-32 of a piece, which its note follows


class Made(NamedTuple):
    """A finished piece."""

    data: bytes | memoryview
    note: bytes = b""  # what the end of the file needs to know of it


class Draft:
    """The spool has a step for each piece, whose checksum shows what a power cut spared. So none waits for the disk."""

    def __init__(self, spool: Spool, file: BinaryIO) -> None:
        self._spool = spool
        self._file = file

    @classmethod
    @contextlib.contextmanager
    def open(cls, spool: Spool, head: bytes, upgrade: Callable[[list[bytes]], Made] | None = None) -> Iterator[Self]:
        """`upgrade` makes a piece from a step of version 1, which kept the data in the spool."""
        if not spool.steps_done:
            spool.draft.unlink(missing_ok=True)
        spool.draft.touch()
        with spool.draft.open("r+b", buffering=0) as file:
            draft = cls(spool, file)
            draft._write(spool.note("head") or head)
            if spool.note("head"):
                draft._keep_sound_pieces()
            else:
                for step in range(spool.steps_done):
                    assert upgrade
                    spool.replace_step(step, [draft._append(upgrade(spool.step(step)))])
                spool.write_notes({"head": head})
            file.truncate()
            yield draft

    def _keep_sound_pieces(self) -> None:
        for step, record in enumerate(self._spool.parts()):
            start, (length, checksum) = self._file.tell(), _RECORD.unpack_from(record)
            if len(data := self._file.read(length)) < length or isal_zlib.crc32(data) != checksum:
                self._spool.forget_from(step)
                self._file.seek(start)
                return

    def _write(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]

    def _append(self, piece: Made) -> bytes:
        self._write(piece.data)
        if hasattr(os, "posix_fadvise") and piece.data:  # starts the writing now, which leaves little to wait for
            length = len(piece.data)
            os.posix_fadvise(self._file.fileno(), self._file.tell() - length, length, os.POSIX_FADV_DONTNEED)
        return _RECORD.pack(len(piece.data), isal_zlib.crc32(piece.data)) + piece.note

    def add(self, piece: Made) -> None:
        self._spool.add_step([self._append(piece)])

    def notes(self) -> Iterator[bytes]:
        return (record[_RECORD.size :] for record in self._spool.parts())

    def finish(self, tail: bytes, new_head: bytes = b"") -> None:
        """`new_head` goes over the start of the first one."""
        self._write(tail)
        self._file.seek(0)
        self._write(new_head)
