#include "collectives.h"

int demo_built_with_mpi(void) { return DEMO_WITH_MPI; }

#if DEMO_WITH_MPI

#include <mpi.h>
#include <stddef.h>

static int started_here;

static int start(void) {
  int running = 0, provided = 0;
  int status = MPI_Initialized(&running);
  if (status != MPI_SUCCESS || running) return status;
  status = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  started_here = status == MPI_SUCCESS;
  return status;
}

int demo_world(int* rank, int* size) {
  int status = start();
  if (status == MPI_SUCCESS) status = MPI_Comm_rank(MPI_COMM_WORLD, rank);
  if (status == MPI_SUCCESS) status = MPI_Comm_size(MPI_COMM_WORLD, size);
  return status;
}

int demo_all_reduce(double* values, int count) {
  const int status = start();
  if (status != MPI_SUCCESS) return status;
  return MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void demo_finalize(void) {
  int ended = 0;
  if (started_here && MPI_Finalized(&ended) == MPI_SUCCESS && !ended) MPI_Finalize();
}

#else

int demo_world(int* rank, int* size) {
  *rank = 0;
  *size = 1;
  return 0;
}

int demo_all_reduce(double* values, int count) {
  (void)values; /* the sum over one rank is already in place */
  (void)count;
  return 0;
}

void demo_finalize(void) {}

#endif
