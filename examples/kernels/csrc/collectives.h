/* The static library's interface, which hides its MPI. Functions that can fail return 0 or MPI's error code. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

int demo_built_with_mpi(void);

/* These start MPI, unless the program has. A build without MPI is a world of one rank. */
int demo_world(int* rank, int* size);
int demo_all_reduce(double* values, int count);

/* Ends MPI if this library started it. */
void demo_finalize(void);

#ifdef __cplusplus
}
#endif
