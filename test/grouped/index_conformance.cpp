// The conformance suite of reduce_by_index and histogram, on seq and par.

#include "grouped/cpu.hpp"

// The back ends come first.
#include "grouped/histogram.hpp"
#include "grouped/reduce_by_index.hpp"
