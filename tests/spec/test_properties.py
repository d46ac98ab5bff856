"""Seeded, so a failure can be run again."""

import json
import random
import re

import pytest
import yaml

from builder.errors import InputError
from tests.spec.matrices import plan_of, spec_of

SAMPLE = """\
version: 1
x-shared: &shared {python: [3.12], mpi: [none, openmpi-4.1]}
project:
  name: demo
  source: {git: "https://example.org/a.git", rev: v1}
  needs: [cublas]
  requires: ["einops>=0.7"]
  libraries: ["tiny-cuda-nn==1.6"]
  env: {A: "{archs}"}
matrix:
  - <<: *shared
    cuda: [12.8]
    torch: 2.8.0+cu128
    arch: [sm_89, [sm_80, sm_90+PTX]]
  - {rocm: 6.4, arch: "gfx90a:xnack+", name: amd, base: rocm/dev:6.4}
exclude: [{torch: "<2.10", arch: sm_89}]
include: [{cuda: 12.1, arch: RTX 4090}]
runners: {sm_89: {github: [l40s]}, "mpich,H100": {slurm: {partition: a}}}
"""
PIECES = [*"[]{}:,-&*!|>'\"#%@`?\\\t\n .+;09~", "\u2028", "٣", "é", "<<", "null", "\n- ", ": ", "*shared", "9" * 50]
ODD_VALUES = [
    None,
    "",
    [],
    {},
    [[]],
    [None],
    [[["a"]]],
    {"a": {"b": 1}},
    True,
    -1,
    1e99,
    "٣.٣",
    "²",
    "9" * 5000,
    "sm_00",
]
ODD_VALUES += ["none", "auto", "0.0", "99.99", "sm_999", "gfx9999", "*", ",", ";", "A", "native", "2.8+x", "RTX 6000"]


def loads_or_is_explained(text):
    """True if it loads. Any other error than a placed InputError fails the test."""
    try:
        plan = plan_of(text)
    except InputError as error:
        assert re.match(r"matrix\.yaml:\d+: ", error.message), text
        return False
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", cell.id) for cell in plan.cells + plan.dropped), text
    return True


@pytest.mark.parametrize("seed", range(3))
def test_damaged_text_loads_or_is_explained(seed):
    rng = random.Random(seed)
    outcomes = set()
    for _ in range(250):
        text = SAMPLE
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.randrange(4) :]
        outcomes.add(loads_or_is_explained(text))
    assert outcomes == {True, False}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_an_odd_value_in_any_place_loads_or_is_explained():
    rng, tree = random.Random(1), yaml.safe_load(SAMPLE)
    outcomes = set()
    for parent, key in list(places(tree)):
        kept = parent[key]
        for parent[key] in rng.sample(ODD_VALUES, 10):
            outcomes.add(loads_or_is_explained(json.dumps(tree, ensure_ascii=False)))
        parent[key] = kept
    assert outcomes == {True, False}


def test_the_style_of_the_yaml_changes_nothing():
    rng, tree = random.Random(2), yaml.safe_load(SAMPLE)
    for _ in range(30):
        style = {"default_flow_style": rng.choice([True, False, None]), "default_style": rng.choice([None, "'", '"'])}
        text = yaml.safe_dump(tree, indent=rng.randint(2, 6), width=rng.randint(20, 200), sort_keys=False, **style)
        assert spec_of(text) == spec_of(SAMPLE), text


def test_free_text_comes_back_as_it_was_written():
    rng = random.Random(3)
    for _ in range(200):
        text = "".join(rng.choices([*"\"'`$(){}\\\n\t #é", "${{", "../", "<script>"], k=rng.randint(1, 12)))
        project = {"name": "a", "env": {"A": text}, "smoke": [text], "cmake_args": text}
        found = spec_of(yaml.safe_dump({"project": project, "matrix": {"cuda": 12.8, "arch": 89}})).project
        assert (found.env, found.smoke, found.cmake_args) == ((("A", text),), (text,), (text,))
