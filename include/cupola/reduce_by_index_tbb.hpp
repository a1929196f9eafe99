#pragma once

// Adds `par` to the algorithms of <cupola/reduce_by_index.hpp>. It needs oneTBB.

#include <cupola/detail/cpu/par.hpp>
#include <cupola/reduce_by_index.hpp>
