"""The files of one cell's folder, in memory."""

from builder.lock.pins import Lookup
from builder.lock.requests import torch_index
from builder.plan.cell import Cell
from builder.render.context import context
from builder.render.jinja import NAMES, Templates
from builder.render.lists import list_text
from builder.render.templates import KIT

Files = dict[str, bytes]
LAYERS = ("installer", "toolchain", "python", "wheels", "mpi", "backend")


class Renderer:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._templates = Templates(lookup.workspace.root / "templates")
        self._kit = {f"kit/{path.name}": path.read_bytes() for path in sorted(KIT.glob("*.py"))}
        self._lists: dict[int, Files] = {}

    def files(self, cell: Cell) -> Files:
        pins = self.lookup.pins(cell)
        if id(pins) not in self._lists:
            layers = {name: getattr(pins, name) for name in LAYERS}
            indexes = dict.fromkeys(("wheels", "backend"), torch_index(cell))
            self._lists[id(pins)] = {
                f"lists/{name}.txt": list_text(layer, indexes.get(name)).encode()
                for name, layer in layers.items()
                if layer.specs
            }
        told = context(cell, pins, self.lookup.metadata(cell), self.lookup.workspace.file)
        rendered = {name: self._templates.render(name, told).encode() for name in NAMES}
        return {**rendered, **self._lists[id(pins)], **self._kit}
