// cupola comes first here, before any of CCCL's own headers that it does not include itself.

#include "build/user/features.cuh"

#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>

bool works_before_cccl() { return use_the_gpu(); }
