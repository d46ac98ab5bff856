"""A compile target, and the ways that tools and people spell it."""

import re
from dataclasses import dataclass

_NVIDIA = re.compile(r"(?:sm|compute)?[_-]?(\d{1,2})\.?(\d)([af]?)")
_AMD = re.compile(r"gfx(?:\d{1,2}[0-9a-f]{2}|\d{1,2}(?:-\d)?-generic)(?::(?:xnack|sramecc)[+-])*")


@dataclass(frozen=True)
class Arch:
    """`name` is sm_89, sm_90a or gfx942. `ptx` asks for PTX beside the machine code."""

    name: str
    ptx: bool = False

    @classmethod
    def parse(cls, text: str) -> "Arch | None":
        """Reads sm_89, SM89, 8.9, 89, compute_89, 9.0a+PTX or gfx942. None for anything else, such as a card."""
        word = text.strip().lower()
        if _AMD.fullmatch(word):
            return cls(word)
        bare = re.sub(r"\s*\+?\s*ptx$", "", word)
        if match := _NVIDIA.fullmatch(bare):
            return cls("sm_" + "".join(match.groups()), ptx=bare != word)
        return None

    @property
    def is_amd(self) -> bool:
        return self.name.startswith("gfx")

    @property
    def code(self) -> str:
        """The name without its prefix: 89, 90a, 942."""
        return self.name[3:]

    @property
    def suffix(self) -> str:
        """`a` or `f` on an NVIDIA target that has one."""
        return "" if self.is_amd else self.code.lstrip("0123456789")

    @property
    def number(self) -> int:
        """An NVIDIA target's compute capability times ten: 90 for sm_90a."""
        return int(self.code.rstrip("af"))

    @property
    def slug(self) -> str:
        """The spelling in a cell id: sm_90ptx, gfx90axnackon."""
        name = re.sub(r":(\w+)([+-])", lambda m: m[1] + ("on" if m[2] == "+" else "off"), self.name)
        return name.replace("-", "_") + ("ptx" if self.ptx else "")

    def __str__(self) -> str:
        return self.name + ("+PTX" if self.ptx else "")
