#pragma once

#include <cupola/version.hpp>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Throws `std::invalid_argument`. In a build without exceptions it prints the message and aborts.
[[noreturn]] inline void refuse(const char* algorithm, const std::string& problem) {
  const std::string message = std::string("cupola::") + algorithm + ": " + problem;
#if defined(__cpp_exceptions)
  throw std::invalid_argument(message);
#else
  std::fprintf(stderr, "%s\n", message.c_str());
  std::abort();
#endif
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
