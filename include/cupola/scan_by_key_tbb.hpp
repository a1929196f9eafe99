#pragma once

// Adds `par` to the algorithms of <cupola/scan_by_key.hpp>. It needs oneTBB.

#include <cupola/detail/cpu/par.hpp>
#include <cupola/scan_by_key.hpp>
