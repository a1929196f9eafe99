#pragma once

#include <cupola/detail/compiler.hpp>

#include <cstddef>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

CUPOLA_HOST_DEVICE constexpr std::size_t divide_up(std::size_t count, std::size_t each) {
  return (count + each - 1) / each;
}

CUPOLA_HOST_DEVICE constexpr std::size_t round_up(std::size_t count, std::size_t step) {
  return gpu::divide_up(count, step) * step;
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
