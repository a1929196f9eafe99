// What only the fake can show: other drivers, each call failing in turn, and that success allocates
// nothing.

#include "runtime/everything.hpp"
#include "runtime/fake_cuda.hpp"
#include "runtime/green.hpp"
#include "runtime/helpers.hpp"

#include <set>

// g++ has the function but not its header.
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*,
                                                                  std::size_t),
                                                         void (*)(const volatile void*));

namespace runtime_test {

const support::scenario on_a_driver("on a driver", [](const std::string& version) {
  fake::install_driver(std::stoi(version));
  use_everything();
  if (std::stoi(version) < 12050) return 0;
  return stream_ref(green_stream(1)).device() == device(1) ? 0 : 1;
});

TEST_CASE("everything works on drivers from before and after green contexts") {
  for (const char* version : {"12000", "12040", "12050", "13000"}) {
    INFO(version);
    check_quiet_success(on_a_driver.run(version));
  }
}

TEST_CASE("whichever call fails, the message names it, nothing leaks and the device is restored") {
  cupola::check(cudaSetDevice(0), "cudaSetDevice");
  const cupola::detail::context before = current_context();
  const int resources = fake::live_resources();
  std::set<std::string> reported;
  for (int call = 0;; ++call) {
    std::string message;
    fake::fail_after(call);
    try {
      use_everything();
    } catch (const cupola::cuda_error& error) {
      message = error.what();
    }
    const std::string failed = fake::failed_call();
    fake::fail_after(-1);
    CAPTURE(call, failed);
    CHECK(fake::live_resources() == resources);
    CHECK(current_context() == before);
    CHECK(cudaPeekAtLastError() == cudaSuccess);
    if (failed.empty()) break;
    // Destructors switch contexts and capture modes too, and never throw.
    if (message.empty() && (failed.find("cuCtx") == 0 || failed.find("cuThread") == 0)) continue;
    CHECK_THAT(message, Catch::Matchers::StartsWith(failed + ":"));
    reported.insert(failed);
  }
  CHECK(reported.size() > 25);
}

TEST_CASE("whichever call fails while a graph is made or abandoned, the capture ends") {
  const stream on(device(1));
  const int resources = fake::live_resources();
  for (const bool work_throws : {false, true}) {
    std::string failed = "none yet";
    for (int call = 0; !failed.empty(); ++call) {
      fake::fail_after(call);
      try {
        const graph made(on, [&] {
          if (work_throws) throw cupola::cuda_error(cudaErrorUnknown, "work");
        });
      } catch (const cupola::cuda_error& error) {
        CHECK(error.status() == cudaErrorUnknown);
      }
      failed = fake::failed_call();
      fake::fail_after(-1);
      CAPTURE(work_throws, call, failed);
      CHECK(fake::live_resources() == resources);
      CHECK(cudaPeekAtLastError() == cudaSuccess);
      CHECK_NOTHROW(on.wait());
    }
  }
}

TEST_CASE("peers leaves out the device itself, and those that it cannot access") {
  CHECK((device(0).peers().size() == 1 && device(0).peers()[0] == device(1)));
  CHECK((device(1).peers().size() == 1 && device(1).peers()[0] == device(0)));
  CHECK(device(2).peers().empty());
}

TEST_CASE("success allocates nothing") {
  static thread_local int allocations = 0;
  use_everything();
  __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, std::size_t) { allocations += fake::is_running() ? 0 : 1; },
      [](const volatile void*) {});
  const int before = allocations;
  use_everything();
  const int by_cupola = allocations - before;
  const std::string control(100, 'x');
  const int by_the_control = allocations - before;
  CHECK(by_cupola == 0);
  CHECK((by_the_control == 1 && control.size() == 100));
}

}  // namespace runtime_test
