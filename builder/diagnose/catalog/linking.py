"""The linker and the loader."""

import re

from builder.diagnose import lookup
from builder.diagnose.catalog.configure import provide
from builder.diagnose.signs import Hit, plain, sign

_TORCH_SYMBOL = re.compile(r"_Z\w{0,4}?(3c10|2at|5torch|6caffe2)|(\w+ for )?(c10|at|torch|caffe2)::")
_REBUILD = "rebuild it against the installed torch (pip's --no-build-isolation --no-cache-dir)"


@sign("glibc", "glibc", "version 'GLIBC_{version}' not found", "undefined reference to '{symbol}@GLIBC_{version}'")
def glibc(hit: Hit) -> tuple[str, str]:
    return (
        f"the binary needs glibc {hit.values['version']}, and this system's is older",
        "use a newer system or a container, or rebuild against an older glibc: builder's default is 2.28",
    )


libstdcxx = plain(
    "libstdcxx",
    "gcc glibc",
    "version 'GLIBCXX_{version}' not found",
    "undefined reference to '{text}@GLIBCXX_{version}'",
    cause="the binary needs GLIBCXX_{version}: it was built with a newer gcc than the libstdc++ that is loaded",
    fix="install a newer libstdc++ (conda-forge's libstdcxx), or rebuild with an older gcc",
)
cxxabi = plain(
    "libstdcxx",
    "gcc glibc",
    "version 'CXXABI_{version}' not found",
    cause="the binary needs CXXABI_{version}: it was built with a newer gcc than the libstdc++ that is loaded",
    fix="install a newer libstdc++ (conda-forge's libstdcxx), or rebuild with an older gcc",
)
versioned_symbol = plain(
    "library-version",
    "cuda cublas",
    "symbol {symbol} version {library} not defined in file",
    "symbol {symbol}, version {library} not defined in file",
    cause="the {library} that was loaded is from another release: it has no {symbol}",
    fix="take other toolkits off LD_LIBRARY_PATH, so that all of CUDA's libraries come from one release",
)


mkl = plain(
    "mkl-version",
    "torch",
    "undefined symbol: iJIT_NotifyEvent",
    cause="this conda build of torch needs a symbol that MKL dropped in 2024.1",
    fix="install mkl=2024.0, or use torch's own wheels",
)


@sign(
    "undefined-symbol",
    "torch cuda",
    "undefined symbol: {symbol}",
    "undefined reference to symbol '{text}'",
    "undefined reference to '{text}'",
)
def undefined(hit: Hit) -> tuple[str, str]:
    """The name says whose symbol it is, and its mangling which std::string it was compiled for."""
    symbol = hit.values.get("symbol") or hit.values["text"]
    new_abi = "cxx11" in symbol
    old_abi = not new_abi and re.search(r"^_Z.*(?<![a-df-z])Ss(?![a-z]{3})|^_Z.*[RPK]Ss|std::string\b", symbol)
    if new_abi or old_abi:
        own, other = ("C++11", "old") if new_abi else ("old", "C++11")
        return (
            f"the binary was compiled with the {own} C++ ABI, and the library that should define {symbol} "
            f"has the {other} ABI or is another release",
            f"{_REBUILD}, with the same _GLIBCXX_USE_CXX11_ABI; {lookup.cxx11_abi(hit.data)}",
        )
    if _TORCH_SYMBOL.match(symbol):
        return f"the extension was built for another torch, whose ABI differs: this one has no {symbol}", _REBUILD
    if found := re.match(r"_*(nvJitLink|cublas|cudnn|nccl|cusparse|cusolver|cupti|nvrtc|cuda|hipblas|hip)", symbol):
        if "text" in hit.values:
            library = found[1].replace("cuda", "cudart")
            return f"the code calls {symbol}, and no {library} library with it is linked", provide(library)
        return (
            f"the {found[1]} that was loaded is not the one that the binary was built for: it has no {symbol}",
            "take other toolkits off LD_LIBRARY_PATH, and reinstall the nvidia wheels that torch pins",
        )
    if re.match("cu[A-Z]", symbol):
        return f"{symbol} belongs to the driver, which is not linked or too old", "link -lcuda, or update the driver"
    return (
        f"nothing that is linked defines {symbol}",
        "add the source or library that has it, after the objects that use it; or rebuild against what is installed",
    )


@sign(
    "missing-library",
    "cuda rocm torch",
    "lib{library}: cannot open shared object file",
    "Library lib{library} is not found or cannot be loaded",
    "Unable to load any of {lib{library},",
    "Error: lib{library}.*[0-9] not found in the system path",
)
def shared_object(hit: Hit) -> tuple[str, str] | None:
    if re.search(r"(?i)warn|\bW |\bINFO\b|ignored", hit.line):
        return None
    name = hit.values["library"].rpartition("/lib")[2]
    missing = f"the loader cannot find lib{name}"
    if found := re.match(r"(?:cudart|cublas|cublasLt|nvrtc|nvJitLink|cupti)\.so\.(\d+)", name):
        return (
            f"{missing}: the binary was built for CUDA {found[1]}",
            f"install CUDA {found[1]}'s libraries (a cu{found[1]}x torch has them), or rebuild for the CUDA here",
        )
    if found := re.match(r"amdhip64\.so\.(\d+)", name):
        return f"{missing}: the binary was built for ROCm {found[1]}", f"install ROCm {found[1]}, or rebuild it"
    if re.match(r"(torch|c10)_(cuda|hip)", name):
        return f"{missing}: the extension needs another GPU build of torch", f"import torch first, or {_REBUILD}"
    if re.match("torch|c10", name):
        return f"{missing}, which comes with torch", "import torch before the extension"
    return missing, f"{provide(name)}; then put its folder on LD_LIBRARY_PATH"


@sign("missing-library", "cuda rocm torch", "cannot find -l{library}", "unable to find library -l{library}")
def linker_library(hit: Hit) -> tuple[str, str]:
    name = hit.values["library"]
    return f"the linker cannot find lib{name} (-l{name})", f"{provide(name)}; its folder must be in -L or LIBRARY_PATH"


indirect = plain(
    "missing-library",
    "cuda rocm",
    "warning: lib{library}, needed by ... not found (try using -rpath",
    cause="the linker cannot find lib{library}, which another library needs",
    fix="add its folder with -Wl,-rpath-link; for the driver's libcuda.so.1, pass -Wl,--allow-shlib-undefined",
    severity="warn",
)
executable_stack = plain(
    "executable-stack",
    "glibc",
    "cannot enable executable stack as shared object requires",
    cause="a library asks for an executable stack, which glibc 2.41 and later refuse to a loaded library",
    fix="use a newer release of it, or clear the flag: patchelf --clear-execstack LIBRARY",
)
static_tls = plain(
    "static-tls",
    "glibc",
    "cannot allocate memory in static TLS block",
    cause="a library with static thread-local storage was loaded too late; memory is not short",
    fix="import its package first, or name the library in LD_PRELOAD",
)
instruction = plain(
    "wrong-cpu",
    "platform",
    "Illegal instruction (core dumped)",
    "Fatal Python error: Illegal instruction",
    cause="a binary uses instructions that this CPU lacks",
    fix="rebuild it without -march=native",
)
not_pic = plain(
    "not-pic",
    "gcc",
    "recompile with -fPIC",
    cause="an object that is not position-independent is being linked into a shared library",
    fix="compile it with -fPIC (nvcc: -Xcompiler -fPIC; CMake: POSITION_INDEPENDENT_CODE)",
)
too_large = plain(
    "binary-too-large",
    "arch",
    "relocation truncated to fit",
    "relocation R_X86_64_PC32 out of range",
    cause="the library has grown past 2 GB, usually by holding too many archs",
    fix="build fewer archs into one binary, or pass -Xfatbin -compress-all",
)
device_link = plain(
    "device-link",
    "cuda",
    "Unresolved extern function",
    cause="device code calls a function in another file",
    fix="compile with -rdc=true and link the device code, or move the function into a header",
)
other_cpu = plain(
    "wrong-platform",
    "platform",
    "exec format error",
    "file in wrong format",
    "wrong ELF class",
    "no matching manifest for linux",
    cause="a binary or image is for another CPU architecture",
    fix="build and run linux/arm64 on an Arm host, and linux/amd64 on x86-64",
)
