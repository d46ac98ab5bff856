"""Programs that stand in for a GPU's tools."""


def program(folder, name, script):
    path = folder / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def nvidia_smi(folder, name, capability):
    program(folder, "nvidia-smi", f'echo "0, {name}, 570.133.20, GPU-1, {capability}"')
