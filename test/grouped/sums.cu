// The matrix of sums on a stream.

#include "grouped/gpu.cuh"

// The back ends come first.
#include "grouped/sums.hpp"
