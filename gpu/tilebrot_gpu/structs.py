"""The kernels' structures as Python packs and reads them. They are read from the headers, so nothing is mirrored."""

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tilebrot_gpu.sources import KERNELS

# A real1 is a double or a pair of floats, and takes 8 aligned bytes either way.
_CODES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "long": "q", "ulong": "Q",
    "float": "f", "double": "d", "real1": "d",
}  # fmt: skip
_PAIR, _DOUBLE, _FLOAT = struct.Struct("<2f"), struct.Struct("<d"), struct.Struct("<f")


class Struct:
    """A `typedef struct` of numbers and arrays of them. An array's bounds may add and subtract the `macros`.

    `pack` takes every member by name. An array is a flat sequence; one of uchar is bytes, which zeros fill out.
    """

    def __init__(self, header: str, name: str, **macros: int) -> None:
        members = list(_members(header, name, macros))
        self.dtype = np.dtype([(member, f"<{code}", shape) for member, code, shape in members], align=True)
        self.size = self.dtype.itemsize
        self._arrays = {member: bool(shape) for member, _, shape in members}
        layout = ""
        for member, code, shape in members:
            gap = self.offset_of(member) - struct.calcsize(f"<{layout}")
            count = int(np.prod(shape))
            layout += f"{gap}x" + (f"{count}s" if shape and code == "B" else f"{count}{code}")
            self._arrays[member] &= code != "B"
        self._struct = struct.Struct(f"<{layout}{self.size - struct.calcsize(f'<{layout}')}x")
        # Written out as source, as namedtuple does, since a loop over the members costs several times as much.
        names, values = ", ".join(self._arrays), ", ".join("*" * many + name for name, many in self._arrays.items())
        self.pack: Callable[..., bytes] = eval(f"lambda *, {names}: pack({values})", {"pack": self._struct.pack})

    def values(self, buffer: bytes | bytearray | memoryview, offset: int = 0) -> tuple[Any, ...]:
        """The members in their order, with arrays laid flat."""
        return self._struct.unpack_from(buffer, offset)

    def offset_of(self, member: str) -> int:
        return int(self.dtype.fields[member][1])  # type: ignore[index]


def as_pair(real: float) -> float:
    """The double that has the bits of `real` as a pair of floats, for a real1 on a device that works in pairs."""
    (high,) = _FLOAT.unpack(_FLOAT.pack(real))
    pair: float = _DOUBLE.unpack(_PAIR.pack(high, real - high))[0]
    return pair


def _members(header: str, name: str, macros: Mapping[str, int]) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    source = re.sub("//.*", "", (KERNELS / header).read_text(encoding="utf-8"))
    [body] = re.findall(rf"typedef struct[^{{;]*\{{([^{{}}]*)\}} {name};", source)
    for declaration in body.split(";")[:-1]:
        kind, declarators = declaration.split(maxsplit=1)
        for declarator in declarators.split(","):
            member, *bounds = re.findall(r"[^][]+", declarator.strip())
            yield member, _CODES[kind], tuple(_bound(bound, macros) for bound in bounds)


def _bound(text: str, macros: Mapping[str, int]) -> int:
    terms = re.findall(r"([+-]?)(\w+)", text.replace(" ", ""))
    return sum(int(f"{sign}{macros.get(term, term)}") for sign, term in terms)
