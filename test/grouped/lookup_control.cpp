// Shows that the twins catch an unqualified call, even one that would pick cupola's own function.

#include "grouped/twins.hpp"

#include <cupola/detail/common/iterators.hpp>

#if defined(UNQUALIFIED)
using cupola::detail::advanced;

auto next(const user::cursor<int> at) { return advanced(at, 1); }
#endif
