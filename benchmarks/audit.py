"""Time and peak memory of `builder audit` against `cuobjdump -lelf`, each as a whole process, on a warm page cache.

python benchmarks/audit.py SITE_PACKAGES/torch/lib/libtorch_cuda.so --cuobjdump PATH
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time


def measure(argv: list[str]) -> tuple[float, float, float, str]:
    """Wall seconds, CPU seconds (user and system), peak resident MB, and the output."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(argv, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{argv[0]} exited with {child.returncode}")
        output.seek(0)
        return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--cuobjdump", default="cuobjdump")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    tools = {
        "builder audit": [sys.executable, "-m", "builder", "audit", args.library, "--json"],
        "cuobjdump -lelf": [args.cuobjdump, "-lelf", args.library],
    }
    report, listing = (measure(argv)[-1] for argv in tools.values())  # this warms the cache too
    ours, theirs = set(json.loads(report)["binaries"][0]["sass"]), set(re.findall(r"(sm_\w+)\.cubin", listing))
    if ours != theirs:
        sys.exit(f"the arch lists differ: {sorted(ours)} and {sorted(theirs)}")
    print(f"{os.path.getsize(args.library) / 1e6:.0f} MB, {len(ours)} archs, median of {args.runs} runs")
    print("| tool | wall time | CPU time | peak memory |\n| --- | --- | --- | --- |")
    for name, argv in tools.items():
        wall, cpu, memory, _ = zip(*(measure(argv) for _ in range(args.runs)), strict=True)
        print(f"| `{name}` | {statistics.median(wall):.2f} s | {statistics.median(cpu):.2f} s | {max(memory):.0f} MB |")


if __name__ == "__main__":
    main()
