"""Against cuobjdump, on every library of a real torch wheel and of the NVIDIA wheels that it needs."""

import pytest

from builder.audit import Expect, audit
from tests.audit.support import archs, cuobjdump_targets, data, findings
from tests.support import toolchains

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def site():
    return toolchains.torch_site()


@pytest.mark.slow
@pytest.mark.parametrize("package", ["torch", "nvidia"])
def test_arch_lists_equal_cuobjdumps(site, package):
    binaries = audit(site / package, Expect(), data()).binaries
    with_code = [binary for binary in binaries if binary.code.targets]
    assert len(with_code) >= 2
    for binary in binaries:
        assert [binary.code.sass, binary.code.ptx] == cuobjdump_targets(site / package / binary.path), binary.path


def test_torch_itself_fails_only_where_it_should(site):
    library = site / "torch/lib/libtorch_cuda.so"
    fits = findings(library, arch=archs("sm_89"), cuda="12.8", cxx11_abi=True, glibc="2.28", glibcxx="3.4.25")
    assert "fail" not in fits.values()
    misfits = findings(library, arch=archs("sm_61"), cuda="13.0", cxx11_abi=False, glibc="2.17")
    failed = {rule for rule, severity in misfits.items() if severity == "fail"}
    assert failed == {"audit-no-code", "audit-cuda-major", "audit-cxx11-abi", "audit-glibc"}
