// Shared libraries in one process, each with a static runtime of its own.

#include "runtime/green.hpp"
#include "runtime/helpers.hpp"
#include "runtime/library.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>

namespace runtime_test {

/// A build of library.cu, which lies beside this program. Whatever it exports takes the place of
/// the same function in the libraries that are loaded after it.
struct library {
  explicit library(const std::string& name) {
    const auto path =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("lib" + name + ".so");
    void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    reduces = reinterpret_cast<decltype(reduces)>(dlsym(handle, "library_reduces"));
    fails = reinterpret_cast<decltype(fails)>(dlsym(handle, "library_fails"));
    last_error = reinterpret_cast<decltype(last_error)>(dlsym(handle, "library_last_error"));
  }

  decltype(&library_reduces) reduces;
  decltype(&library_fails) fails;
  decltype(&library_last_error) last_error;
};

const support::scenario two_libraries("two libraries", [](const std::string& level) {
  const library both[] = {library("first_" + level), library("second_" + level)};
  const stream on(device(0));
  for (const library& each : both) {
    if (!each.reduces(on, 0) || !each.reduces(on, 1'000'000)) return 1;
    try {
      each.fails();
      return 2;
    } catch (const cupola::cuda_error&) {
      if (each.last_error() != cudaSuccess) return 3;
    }
  }
  return 0;
});

TEST_CASE("two shared libraries each use their own runtime") {
  support::require_gpu();
  for (const char* level : {"O0", "O3"}) {
    INFO(level);
    check_quiet_success(two_libraries.run(level));
  }
}

TEST_CASE("a shared library's cuda_error is caught outside it") {
  CHECK_THROWS_AS(library("first_O0").fails(), cupola::cuda_error);
}

TEST_CASE("reduce_by_key runs on a green context's stream") {
  green_stream::require();
  const library built("first_O3");
  const green_stream green(0);
  for (const unsigned size : {0U, 100U, 10'000'000U}) CHECK(built.reduces(green.get(), size));
}

}  // namespace runtime_test
