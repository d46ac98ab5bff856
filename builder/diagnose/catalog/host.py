"""Memory, disk, network and container engines."""

import re

from builder.diagnose.signs import Hit, plain, sign

_MEMORY = (
    "the host ran out of memory, and a process was killed",
    "run fewer compile jobs (`builder build --jobs 1`, or MAX_JOBS=1), or add memory: "
    "one nvcc job on torch's headers can take 3 GB",
)

memory = plain(
    "out-of-memory",
    "",
    "Killed signal terminated program",
    "internal compiler error: Killed",
    "died due to signal 9",
    "terminated with signal 9",
    "unable to execute command: Killed",
    "virtual memory exhausted",
    "out of memory allocating",
    "LLVM ERROR: out of memory",
    "error: out of memory",
    "Memory allocation failure",
    "Cannot allocate memory",
    "DefaultCPUAllocator: can't allocate memory",
    "DefaultCPUAllocator: not enough memory",
    "is killed by signal: Killed",
    "std::bad_alloc'",
    "Out of memory: Killed process",
    "oom-kill event",
    "oom_kill event",
    "Reason: OOMKilled",
    "exit code: 137",
    "exit code 137",
    "exit status 137",
    "non-zero code: 137",
    "] Error 137",
    "[code=137]",
    cause=_MEMORY[0],
    fix=_MEMORY[1],
)


@sign("out-of-memory", "", "MemoryError")
def memory_error(hit: Hit) -> tuple[str, str] | None:
    """As the last line of a traceback, and not in code that catches it."""
    if re.search(r"(^|\s)(?<!except )(?<!raise )MemoryError\s*$", hit.line):
        return "Python ran out of memory", "add memory; if this is pip on a large wheel, pass --no-cache-dir"
    return None


@sign("out-of-memory", "", "Killed")
def killed(hit: Hit) -> tuple[str, str] | None:
    """As a shell says it: alone on a line, or after the number of the process."""
    alone = re.fullmatch(r"([^A-Za-z]*|.*[\dZ\]|]\s+)Killed\s*", hit.line)
    return _MEMORY if alone or re.search(r"line \d+: +\d+ Killed", hit.line) else None


disk = plain(
    "out-of-disk",
    "",
    "No space left on device",
    "Disk quota exceeded",
    cause="the disk is full",
    fix="free some space (`builder clean`), or point TMPDIR and BUILDER_CACHE at a larger disk",
)
shared_memory = plain(
    "out-of-shm",
    "",
    "insufficient shared memory (shm)",
    "Error while creating shared memory segment",
    "workers are out of shared memory",
    cause="/dev/shm is too small",
    fix="start the container with --ipc host or a larger --shm-size",
)
open_files = plain(
    "open-files",
    "",
    "Too many open files",
    cause="a process reached its limit of open files",
    fix="raise it with `ulimit -n`, or --ulimit nofile for a container",
)
certificate = plain(
    "certificate",
    "",
    "certificate verify failed",
    "certificate signed by unknown authority",
    "invalid peer certificate",
    "SSL certificate problem",
    cause="a server's certificate is not trusted, as happens behind a proxy that inspects TLS",
    fix="set SSL_CERT_FILE to your site's CA bundle",
)


@sign(
    "network",
    "",
    "Temporary failure in name resolution",
    "Temporary failure resolving",
    "Could not resolve host",
    "failed to lookup address information",
    "Network is unreachable",
    "dial tcp ... no such host",
    "dial tcp ... i/o timeout",
    "TLS handshake timeout",
    "Max retries exceeded with url",
    "Read timed out",
)
def network(hit: Hit) -> tuple[str, str] | None:
    if re.search("(?i)warning|retrying", hit.line):
        return None
    return "a download could not reach its server", "check the network, HTTPS_PROXY and the mirror settings"


rate_limit = plain(
    "rate-limit",
    "",
    "toomanyrequests:",
    cause="the registry is limiting this host's pulls",
    fix="log in to it, use a mirror, or try again later",
)
no_image = plain(
    "no-image",
    "",
    "pull access denied",
    "manifest unknown",
    "failed to resolve source metadata for",
    cause="an image cannot be pulled: its tag does not exist, or the registry cannot be reached or needs a login",
    fix="check the tag and log in; with no registry, `builder bootstrap` makes a base for `--base`",
)
no_daemon = plain(
    "engine",
    "",
    "Cannot connect to the Docker daemon",
    "permission denied while trying to connect to the Docker",
    "Cannot connect to Podman",
    cause="the container engine does not answer",
    fix="start it, and check that you may use it (the docker group); `--engine host` needs none",
)
