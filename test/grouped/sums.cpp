// The matrix of sums on seq and par.

#include "grouped/cpu.hpp"

// The back ends come first.
#include "grouped/sums.hpp"
