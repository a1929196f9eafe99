#pragma once

// Stand-ins for other libraries' 16-bit floats. They have no arithmetic of their own.

#include <cupola/number_traits.hpp>

#include <cstdint>
#include <limits>

namespace foreign {

/// Known by `std::numeric_limits`, like PyTorch's `Half` and `BFloat16`.
template <int Digits>
struct limited {
  std::uint16_t bits;
  operator float() const;
};

/// Known only by its specialization of `number_traits`, like CuPy's `float16`.
struct declared {
  std::uint16_t bits;
};

}  // namespace foreign

template <int Digits>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialization for a type of our own
struct std::numeric_limits<foreign::limited<Digits>> : std::numeric_limits<float> {
  static constexpr int digits = Digits;
};

template <>
struct cupola::number_traits<foreign::declared> : cupola::number_traits<__half> {};
