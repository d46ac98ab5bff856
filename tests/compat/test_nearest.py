import random
from dataclasses import replace

import pytest

from builder.compat import FEATURES, judge, nearest
from builder.compat.keys import parse_stack, stack_pairs
from builder.compat.subject import Subject
from builder.findings import verdict
from tests.compat.support import DATA, stack

POOLS = {
    "torch": [*DATA.torch_pins, *DATA.torch_builds, "none", "3.1.0", "2.8.0+cu121"],
    "triton": [name for name in DATA.triton if "dev" not in name],
    "python": [f"3.{minor}" for minor in range(7, 17)],
    "gcc": [str(major) for major in range(5, 18)],
    "glibc": ["2.17", "2.27", "2.35"],
    "numpy": ["1.26.4", "2.1.0"],
    "cublas": ["11.10.3.66", "12.1.0.26", "12.8.4.1"],
    "driver": ["470.82.01", "535.104.05", "570.133.20", "590.48.01"],
    "mpi": [*DATA.mpi, "none"],
    "platform": ["linux/amd64", "linux/arm64"],
    "arch": [*DATA.archs, "sm_70,sm_80,sm_120", "8.0;9.0+PTX"],
    "gpu": list(DATA.cards),
    "needs": list(FEATURES),
    "wants": list(FEATURES),
    "library": [*DATA.libraries, "tensorrt-llm==0.7.1", "flash-attn==2.5.9", "transformer-engine==0.6"],
}


def random_stack(rng):
    pairs = {key: rng.choice(POOLS[key]) for key in rng.sample(sorted(POOLS), rng.randint(1, 6))}
    toolkit = rng.choice(
        [{}, {"cuda": rng.choice([*DATA.cuda, *DATA.cuda_releases])}, {"rocm": rng.choice([*DATA.rocm])}]
    )
    return parse_stack(toolkit | pairs, DATA)


def fails(candidate):
    return verdict(judge(candidate, DATA)) == "fail"


@pytest.mark.parametrize("seed", range(4))
def test_nearest_never_fails_its_own_check(seed):
    rng = random.Random(seed)
    failing = mended = 0
    for _ in range(100):
        given = random_stack(rng)
        found = nearest(given, DATA)
        if not fails(given):
            assert found is None
            continue
        failing += 1
        if found:
            mended += 1
            assert not fails(parse_stack(stack_pairs(found), DATA)), stack_pairs(given)
            assert found.needs == given.needs
    assert failing > 25
    assert mended == failing


def test_one_change_is_found_whenever_one_is_enough():
    rng = random.Random(11)
    software = {"cuda": list(DATA.cuda), **{key: POOLS[key] for key in ("triton", "python", "gcc", "driver", "mpi")}}
    software["cuda"].remove("12.7")
    software["python"] = software["python"][:-1]
    software["mpi"] = list(DATA.mpi)
    software["torch"] = list(DATA.torch_pins)
    tried = 0
    while tried < 40:
        given = random_stack(rng)
        singles = (replace(given, **{key: value}) for key in software if getattr(given, key) for value in software[key])
        same_vendor = (each for each in singles if Subject(each, DATA).amd == Subject(given, DATA).amd)
        if fails(given) and not all(map(fails, same_vendor)):
            tried += 1
            before, after = stack_pairs(given), stack_pairs(nearest(given, DATA))
            assert len(after.items() - before.items()) == 1, (before, after)


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        ("cuda=11.3 arch=sm_89", {"cuda": "11.8"}),
        ("cuda=12.1.0 gpu='RTX 4090' needs=fp8", {"cuda": "12.1.1"}),
        ("torch=2.8.0 gpu='GTX 1080 Ti'", {"torch": "2.8.0+cu126"}),
        ("cuda=11.4.4 gcc=11.3", {"gcc": "10"}),
        ("torch=2.2.2 numpy=2.0.0", {"numpy": "1.26.4"}),
        ("cuda=12.2 arch=sm_90 mpi=mpich library=tensorrt-llm==0.7.1", {"mpi": "openmpi"}),
        ("cuda=12.1 torch=2.5.1+cu121 arch=sm_120", {"cuda": "12.8", "torch": "2.7.1+cu128"}),
        ("cuda=12.8 arch=sm_90 gpu=A100", {"arch": "sm_80"}),
        ("cuda=12.8 arch=sm_90 needs=wgmma", {"arch": "sm_90a"}),
        ("cuda=12.8 arch=sm_70,sm_80,sm_90 needs=bf16", {"arch": "sm_80,sm_90"}),
        ("gpu=V100 needs=bf16", {"gpu": "sm_80"}),
        ("cuda=12.8 arch=gfx942", {"rocm": "7.2"}),
        ("gpu=MI300X library=tensorrt-llm==0.12", {"gpu": "sm_90"}),
    ],
)
def test_what_changes(given, changes):
    before = stack(given)
    assert dict(stack_pairs(nearest(before, DATA)).items() - stack_pairs(before).items()) == changes


def test_none_if_no_stack_has_what_is_needed():
    assert nearest(stack("cuda=12.8 torch=2.8 python=3.12 arch=sm_90a needs=wgmma,fp4"), DATA) is None
