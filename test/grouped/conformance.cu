// The conformance suite on a stream.

#include "grouped/gpu.cuh"

// The back ends come first.
#include "grouped/columns.hpp"
#include "grouped/reduce_by_key.hpp"
#include "grouped/rows.hpp"
#include "grouped/scan_by_key.hpp"
#include "grouped/segmented_reduce.hpp"
