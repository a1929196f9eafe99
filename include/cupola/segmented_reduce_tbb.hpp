#pragma once

// Adds `par` to the algorithms of <cupola/segmented_reduce.hpp>. It needs oneTBB.

#include <cupola/detail/cpu/par.hpp>
#include <cupola/segmented_reduce.hpp>
