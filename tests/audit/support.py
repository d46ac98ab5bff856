"""Makes real binaries and wheels for the audit's tests."""

import functools
import re
import zipfile
from pathlib import Path

from builder.arch import Arch
from builder.audit import Expect, audit
from builder.compat import load_data
from builder.files import sha256_file
from tests.support import toolchains

FIXTURES = Path(__file__).parent / "fixtures"
KERNEL = """
extern "C" __global__ void NAME(float *x) { x[threadIdx.x] *= 2; }
extern "C" void launch_NAME(float *x) { NAME<<<1, 32>>>(x); }
"""
data = functools.cache(load_data)


def archs(*texts):
    return tuple(map(Arch.parse, texts))


def findings(path, **expect):
    """Rule: severity."""
    return {finding.rule: finding.severity for finding in audit(path, Expect(**expect), data()).findings}


def messages(path, **expect):
    return "\n".join(finding.message for finding in audit(path, Expect(**expect), data()).findings)


def targets(path):
    return {kind: names for kind, names in only_binary(path).code.to_json().items() if names}


def gcc(output, source, *flags, language="c"):
    """A shared library, an object or an archive, by the output's suffix; with no suffix, a program."""
    output.parent.mkdir(parents=True, exist_ok=True)
    if output.suffix == ".a":
        member = gcc(output.with_suffix(".o"), source, *flags, language=language)
        toolchains.run("ar", "rcs", output, member)
        member.unlink()
        return output
    mode = ["-c"] if output.suffix == ".o" else ["-shared"] if ".so" in output.name else []
    text = output.with_name(f"{output.name}.{language}")
    text.write_text(source)
    toolchains.run("gcc" if language == "c" else "g++", "-O1", "-fPIC", *mode, text, "-o", output, *flags)
    text.unlink()
    return output


def nvcc(output, *flags, version="12.8", source=KERNEL):
    text = output.with_name(output.name + ".cu")
    text.write_text(source.replace("NAME", re.sub(r"\W", "_", output.stem)))
    toolchains.nvcc("-Xcompiler", "-fPIC", *flags, text, "-o", output, version=version)
    return output


def gencode(*codes):
    """sm_80, compute_90 (PTX) or lto_80."""
    return [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes]


def cuobjdump_targets(path, version="12.8"):
    """The sets of SASS and of PTX targets."""
    listing = toolchains.cuobjdump("-lelf", "-lptx", path, version=version, check=False)
    listing = re.sub(r"(sm_[56]\d)a\b", r"\1", listing)  # its name for some of cuBLAS's cubins; there is no such target
    return [set(re.findall(rf"\.(sm_\w+)\.{kind}$", listing, re.MULTILINE)) for kind in ("cubin", "ptx")]


def only_binary(path):
    (binary,) = audit(path, Expect(), data()).binaries
    return binary


def wheel(folder, files, *, name="demo", version="1.0", tag="linux_x86_64", metadata=None):
    """`files` maps names to paths or contents."""
    path = folder / f"{name}-{version}-cp312-cp312-{tag}.whl"
    metadata = metadata or f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in {**files, f"{name}-{version}.dist-info/METADATA": metadata}.items():
            archive.writestr(member, content.read_bytes() if isinstance(content, Path) else content)
    return path


def install(site, name, version, files):
    """Lays a distribution out as an installer does."""
    rows = []
    for member, content in files.items():
        (site / member).parent.mkdir(parents=True, exist_ok=True)
        size = (site / member).write_bytes(content.read_bytes() if isinstance(content, Path) else content.encode())
        rows.append(f"{member},sha256={sha256_file(site / member)},{size}\n")
    info = site / f"{name}-{version}.dist-info"
    info.mkdir()
    (info / "RECORD").write_text("".join(rows))
