"""builder audit"""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from builder.audit import Expect, Report, expectations
from builder.audit.contents import read_path
from builder.audit.judge import judge
from builder.audit.model import Contents, in_order
from builder.cli.options import Json
from builder.cli.output import paint, print_findings, print_json, print_table, say
from builder.compat import Data, load_data
from builder.compat.spelling import normalize, parse_archs
from builder.errors import InputError
from builder.findings import verdict

_LOOKS_LIKE_A_FILE = re.compile(r"^[./~]|\.(?:whl|a|o|so(?:\.\d+)*)$")


def command(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A wheel, binary, folder or local image.")],
    arch: Annotated[
        list[str] | None, typer.Option(metavar="A", help="Archs or cards that it must run on; takes commas.")
    ] = None,
    mpi: Annotated[str | None, typer.Option(metavar="M", help="The MPI that it must use, or `none`.")] = None,
    torch: Annotated[str | None, typer.Option(metavar="V", help="The torch whose C++ ABI it must have.")] = None,
    cuda: Annotated[str | None, typer.Option(metavar="V", help="The CUDA whose libraries it must use.")] = None,
    glibc: Annotated[str | None, typer.Option(metavar="V", help="The oldest glibc that it must load on.")] = None,
    glibcxx: Annotated[
        str | None, typer.Option(metavar="V", help="The oldest libstdc++, as 3.4.25. Default: the one of that glibc.")
    ] = None,
    prefix: Annotated[
        list[str] | None, typer.Option(metavar="DIR", help="A folder of the build, where no RPATH may point.")
    ] = None,
    env: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An environment that must give all its libraries and symbols.")
    ] = None,
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="Where to look for an image: auto, docker or podman.")
    ] = "auto",
    as_json: Json = False,
) -> None:
    """Inspect a wheel, library, static archive, folder or image, without running it.

    What the options leave open is taken from a wheel's file name or an image's label.

    Example: builder audit build/libkernels.so --arch sm_90 --mpi mpich
    """
    data = load_data()
    cuda, glibc = cuda and normalize("cuda", cuda), glibc and normalize("glibc", glibc)
    expect = Expect(
        arch=tuple(dict.fromkeys(each for text in arch or () for each in parse_archs(text, data))),
        mpi=mpi and expectations.abi_of_mpi(normalize("mpi", mpi), data),
        cxx11_abi=_abi_of(torch, cuda, data),
        cuda=cuda,
        glibc=glibc,
        glibcxx=_glibcxx(glibcxx) if glibcxx else glibc and expectations.glibcxx_beside(glibc),
        prefixes=tuple(map(os.path.abspath, prefix or ())),
    )
    if env and not env.is_dir():
        raise InputError(f"--env {env} is not a folder", "name a virtual environment or a conda prefix")
    contents, expect = _read(path, engine, expect)
    if env:
        expect = replace(expect, environment=expectations.environment_for(contents, read_path(env)))
    report = judge(contents, expect, data)
    if as_json:
        print_json(report.to_json())
    else:
        _print(report)
    if verdict(report.findings) == "fail":
        raise typer.Exit(1)


def _abi_of(torch: str | None, cuda: str | None, data: Data) -> bool | None:
    if not torch or (version := normalize("torch", torch)) == "none":
        return None
    abi = expectations.abi_of_torch(version, cuda, None, data)
    if abi is None:
        say(f"{paint('unknown')}: the C++ ABI of torch {version} is not in the data, so it is not checked")
    return abi


def _glibcxx(text: str) -> str:
    if not (match := re.fullmatch(r"(?:GLIBCXX_)?(3\.4\.[0-9]{1,3})", text.strip().upper())):
        raise InputError(f"{text!r} is not a GLIBCXX version", "write it like 3.4.25")
    return match[1]


def _read(subject: str, engine: str, expect: Expect) -> tuple[Contents, Expect]:
    if engine not in ("auto", "docker", "podman"):
        raise InputError(f"there is no engine {engine!r} that holds images", "choose auto, docker or podman")
    if os.path.lexists(subject) or _LOOKS_LIKE_A_FILE.search(subject):
        return read_path(Path(subject)), expect
    from builder.audit.image import find_image, read_image

    cli, image = find_image(subject, engine)
    say(f"reading {subject} from {cli.name}")
    return read_image(cli, image, subject, expect)


def _print(report: Report) -> None:
    with_code = [binary for binary in report.binaries if binary.code.targets]
    if with_code:
        kinds = [kind for kind in vars(with_code[0].code) if any(getattr(b.code, kind) for b in with_code)]
        rows = [[b.path, *(" ".join(in_order(getattr(b.code, kind))) or "-" for kind in kinds)] for b in with_code]
        print_table(("binary", *kinds), rows)
    print(f"binaries: {len(report.binaries)}, with GPU code: {len(with_code)}")
    print_findings(report.findings)
    print(f"verdict: {paint(verdict(report.findings))}")
