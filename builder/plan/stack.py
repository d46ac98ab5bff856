"""A cell, as the rules see it."""

from builder.compat.stack import Stack
from builder.plan.cell import Cell


def stack_of(cell: Cell) -> Stack:
    return Stack(
        cuda=cell.cuda,
        rocm=cell.rocm,
        torch=cell.torch or "none",
        triton=cell.triton,
        python=cell.python,
        gcc=cell.gcc,
        mpi=cell.mpi or "none",
        platform=cell.platform,
        arch=cell.arch,
        needs=cell.project.needs,
        wants=cell.project.wants,
        library=cell.project.libraries,
        prebuilt=cell.prebuilt,
        allow=cell.project.allow,
    )
