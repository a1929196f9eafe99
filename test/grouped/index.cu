// reduce_by_index and histogram on a stream: the conformance suite on several cards, which between
// them reach every method, and then what is particular to the GPU.

#include "grouped/cards.cuh"

// The back ends come first.
#include "grouped/histogram.hpp"
#include "grouped/index_floats.cuh"
#include "grouped/index_memory.cuh"
#include "grouped/index_methods.cuh"
#include "grouped/reduce_by_index.hpp"
