// Checks an all-reduce and, where there is a GPU, a kernel and a GEMM. Run it alone or under mpiexec.
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <random>

#include "device.h"

namespace {

Floats random_floats(int count) {
  static std::mt19937 generator(0);
  std::uniform_real_distribution<float> uniform(-1.0f, 1.0f);
  Floats values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

bool report(const char* name, const Floats& got, const Floats& expected, float tolerance) {
  const auto close = [=](float x, float y) { return std::fabs(x - y) <= tolerance; };  // false for NaN
  const bool good = std::equal(got.begin(), got.end(), expected.begin(), expected.end(), close);
  std::printf("%s: %s, within %g of the CPU\n", good ? "ok" : "WRONG", name, tolerance);
  return good;
}

bool check_all_reduce() {
  int rank = 0, size = 0, sum = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int mine = rank + 1;
  MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  // The launcher's count is the one to trust: under the wrong MPI, each process believes that it is alone.
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE"}) {
    if (const char* launched = std::getenv(name)) size = std::atoi(launched);
  }
  const bool good = sum == size * (size + 1) / 2;
  std::printf("%s: all-reduce on rank %d of %d gives %d\n", good ? "ok" : "WRONG", rank, size, sum);
  return good;
}

bool check_saxpy() {
  const Floats x = random_floats(5000), y = random_floats(5000);
  Floats expected = y;
  for (size_t i = 0; i < x.size(); ++i) expected[i] += 3.0f * x[i];
  return report("saxpy", gpu_saxpy(3.0f, x, y), expected, 1e-5f);
}

bool check_gemm() {
  const int m = 64, n = 96, k = 256;
  const Floats a = random_floats(m * k), b = random_floats(k * n);
  Floats expected(m * n);
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row < m; ++row) {
      double sum = 0;
      for (int i = 0; i < k; ++i) sum += static_cast<double>(a[i * m + row]) * b[column * k + i];
      expected[column * m + row] = static_cast<float>(sum);
    }
  }
  return report("gemm", gpu_gemm(a, b, m, n, k), expected, 1e-3f);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool good = check_all_reduce();
  try {
    if (has_gpu()) {
      good &= check_saxpy();
      good &= check_gemm();
    } else {
      std::puts("not run: saxpy and gemm, as there is no GPU");
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    good = false;
  }
  MPI_Finalize();
  return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
