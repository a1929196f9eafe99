// The check of name lookup, on seq and par.

#include "grouped/cpu.hpp"

// The back ends come first.
#include "grouped/index_lookup.hpp"
#include "grouped/lookup.hpp"
