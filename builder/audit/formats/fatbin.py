"""CUDA fatbins. Each entry's header names its target, so compressed payloads are stepped over and never inflated."""

from collections.abc import Iterator
from dataclasses import dataclass

from builder.audit.formats.window import Corrupt, Window
from builder.audit.model import Code

MAGIC = b"\x50\xed\x55\xba"
_HEADER = "<4s2xHQ"  # magic, size of the header, size of the entries
_ENTRY = "<H2xIQ12xI8xQ16x"  # kind, size of the header, size of the payload, compute capability, flags
_PTX, _SASS, _LTO, _MERCURY = 1, 2, 8, 16
_ARCH_SPECIFIC, _FAMILY_SPECIFIC = 1 << 20, 1 << 21
_LARGEST_STUB = 8192


@dataclass(frozen=True)
class Fatbin:
    """The device code of one source file, or of one device link."""

    listed: Code  # as by `cuobjdump -lelf -lptx`, which calls an sm_100f cubin sm_100: they load on the same GPUs
    kernels: Code  # without cubins that hold no function, such as the one that nvcc adds to every link


def read_fatbins(section: Window) -> Iterator[Fatbin]:
    offset = 0
    while (offset := section.skip_padding(offset)) < section.size:
        magic, header, size = section.unpack(_HEADER, offset, "a fatbin's header")
        if magic != MAGIC or header < 16:
            raise Corrupt(f"there is no fatbin at byte {offset:,} of its CUDA code")
        yield _read_entries(section.part(offset + header, size, "a fatbin"))
        offset += header + size


def _read_entries(body: Window) -> Fatbin:
    targets: dict[int, set[str]] = {_SASS: set(), _PTX: set(), _LTO: set()}
    with_functions = set()
    offset = 0
    while offset < body.size:
        kind, header, size, number, flags = body.unpack(_ENTRY, offset, "a fatbin entry's header")
        if header < 64:
            raise Corrupt(f"a fatbin entry has a header of {header} bytes")
        payload = body.part(offset + header, size, "a fatbin entry")
        offset += header + size
        kind = _SASS if kind == _MERCURY else kind
        if kind not in targets:
            continue
        name = target_name(number, "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else "")
        targets[kind].add(name.removesuffix("f") if kind == _SASS else name)
        if kind == _SASS and not _is_stub(payload):
            with_functions.add(name)
    ptx, lto = frozenset(targets[_PTX]), frozenset(targets[_LTO])
    return Fatbin(Code(frozenset(targets[_SASS]), ptx, lto=lto), Code(frozenset(with_functions), ptx, lto=lto))


def target_name(number: int, suffix: str) -> str:
    if not 10 <= number <= 999:
        raise Corrupt(f"its CUDA code names compute capability {number}")
    return f"sm_{number}{suffix}"


def _is_stub(cubin: Window) -> bool:
    if cubin.size > _LARGEST_STUB:
        return False
    data = cubin.whole()
    return data.startswith(b"\x7fELF") and b".text." not in data
