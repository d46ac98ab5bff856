import random

import pytest

from builder.compat import card_arch
from builder.compat.spelling import normalize, parse_archs
from builder.errors import InputError
from tests.compat.support import DATA

SPELLINGS = [
    ("cuda", "12.8", ["cu128", "CUDA 12.8", "v12.8", " 12.8 ", "128", "cu12.8", "\uff11\uff12.\uff18"]),
    ("cuda", "12.1.1", ["12.1 Update 1"]),
    ("rocm", "6.4", ["rocm6.4", "ROCm 6.4"]),
    ("torch", "2.10", ["torch2.10", "PyTorch 2.10"]),
    ("torch", "2.8.0+cu126", ["v2.8.0+CU126", "2.8.0cu126", "2.8.0+cu12.6"]),
    ("torch", "2.0.0.dev20230213+cu118", []),
    ("torch", "none", ["None"]),
    ("triton", "2.0.0+0d7e753227", []),
    ("python", "3.12", ["py312", "cp312", "312", "python3.12"]),
    ("python", "3.9", ["py39"]),
    ("gcc", "13", ["gcc-13", "g++-13"]),
    ("numpy", "2.0.0rc1", []),
    ("cublas", "12.1.3", ["120103"]),
    ("driver", "535.104.05", []),
    ("mpi", "openmpi", ["OpenMPI", "Open MPI", "ompi"]),
    ("mpi", "openmpi-4.1", ["openmpi4.1", "Open MPI 4.1", "openmpi==4.1"]),
    ("mpi", "cray-mpich", ["Cray MPICH", "cray_mpich"]),
    ("mpi", "mvapich", ["MVAPICH2"]),
    ("platform", "linux/arm64", ["aarch64", "linux-aarch64", "arm64"]),
    ("platform", "linux/amd64", ["x86_64", "x86-64"]),
    ("feature", "tensor-cores", ["tensor_cores", "Tensor Cores"]),
    ("feature", "torch-compile", ["torch.compile"]),
    ("library", "flash-attn==2.8.3", ["Flash_Attn == 2.8.3", "flash-attn@v2.8.3"]),
]


@pytest.mark.parametrize(("key", "uniform", "others"), SPELLINGS)
def test_spellings(key, uniform, others):
    assert {normalize(key, text) for text in (uniform, *others)} == {uniform}


@pytest.mark.parametrize(("key", "text"), [("cuda", "12"), ("torch", "210"), ("python", "3.1"), ("rocm", "rocm64")])
def test_ambiguous_versions_say_so(key, text):
    with pytest.raises(InputError, match="ambiguous"):
        normalize(key, text)


def test_a_typo_gets_a_suggestion():
    with pytest.raises(InputError) as caught:
        normalize("mpi", "opnmpi")
    assert caught.value.fix == "did you mean openmpi?"


@pytest.mark.parametrize(
    ("text", "archs"),
    [
        *((text, "sm_89") for text in ("8.9", "89", "SM89", "sm89", "compute_89", "89-real", "RTX 4090", "Ada")),
        ("8.0;9.0+PTX", "sm_80 sm_90+PTX"),
        ("12.0 9.0a 8.0 + PTX 8.0", "sm_80+PTX sm_90a sm_120"),
        ("H100+PTX, A100", "sm_80 sm_90+PTX"),
        ("gfx1100;GFX90A:xnack-;MI300X", "gfx90a:xnack- gfx942 gfx1100"),
    ],
)
def test_archs(text, archs):
    assert " ".join(map(str, parse_archs(text, DATA))) == archs


@pytest.mark.parametrize("text", ["12", "8", "Ampere", "Blackwell", "RTX 6000", "TITAN X", "A100 H100"])
def test_ambiguous_archs_say_so(text):
    with pytest.raises(InputError, match="ambiguous"):
        parse_archs(text, DATA)


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("Tesla V100-SXM2-32GB", "sm_70"),
        ("NVIDIA A100 80GB PCIe", "sm_80"),
        ("NVIDIA A10", "sm_86"),
        ("rtx4070ti", "sm_89"),
        ("4090", "sm_89"),
        ("A6000", "sm_86"),
        ("Quadro RTX 6000", "sm_75"),
        ("NVIDIA RTX 6000 Ada Generation", "sm_89"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "sm_120"),
        ("NVIDIA GeForce RTX 3080 Laptop GPU", "sm_86"),
        ("NVIDIA TITAN X (Pascal)", "sm_61"),
        ("NVIDIA GH200 480GB", "sm_90"),
        ("AMD Instinct MI250X/MI250", "gfx90a"),
        ("7900XTX", "gfx1100"),
        ("AMD Radeon RX 9070 XT", "gfx1201"),
        ("AMD Radeon Graphics", "None"),
        ("A1000000", "None"),
    ],
)
def test_cards(name, arch):
    assert str(card_arch(name, DATA)) == arch


def test_every_card_is_found_by_its_own_name():
    assert {name: card_arch(name, DATA) for name in DATA.cards} == {name: row.arch for name, row in DATA.cards.items()}


def test_any_text_is_refused_or_made_plain_and_stable():
    rng = random.Random(0)
    pieces = [*"0123456789..+-_ '\"$`;\n/=é٣", "cu", "py", "rocm", "dev", "12.8", "openmpi", "v", "{{", ".."]
    accepted = 0
    for _ in range(20_000):
        key, text = rng.choice(SPELLINGS)[0], "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        try:
            uniform = normalize(key, text)
        except InputError:
            continue
        accepted += 1
        assert set(uniform) <= set("abcdefghijklmnopqrstuvwxyz0123456789.+-_=/")
        assert normalize(key, uniform) == uniform
    assert accepted > 500
