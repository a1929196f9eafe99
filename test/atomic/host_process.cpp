// The tests of atomic_ref's host side that take a process of their own, and so need Linux.

#include "support/process.hpp"

#include <cupola/atomic_ref.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <sys/mman.h>

#include <csignal>
#include <cstdint>
#include <string>
#include <thread>

namespace {

using Catch::Matchers::ContainsSubstring;
using cupola::atomic_ref;

const support::scenario read_only("read-only", [](const std::string& wanted) {
  void* const page = mmap(nullptr, sizeof(int), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return 0;
  const atomic_ref ref(*static_cast<int*>(page));
  return 7 + ref.fetch_update_if([&](int) { return wanted == "yes"; }, [](int v) { return v; },
                                 cuda::memory_order_acq_rel);
});

TEST_CASE("an update that is not wanted works on read-only memory, unlike one that is") {
  CHECK(read_only.run("no").status == 7);
  CHECK(read_only.run("yes").status != 7);
}

// The argument names how the reader looks at the flag, and ends in " relaxed" for a control.
const support::scenario message_passing("message passing", [](const std::string& how) {
  const auto order = how.find("relaxed") == std::string::npos ? cuda::memory_order_acquire
                                                              : cuda::memory_order_relaxed;
  static std::uint8_t flag = 0;
  static int message = 0;
  const atomic_ref ref(flag);
  std::thread writer([=] {
    message = 42;
    ref.store_add(1, cuda::memory_order_release);
  });
  ref.wait(0, cuda::memory_order_relaxed);
  std::uint8_t wrong = 7;
  if (how.find("load") == 0) ref.load(order);
  if (how.find("max") == 0) ref.fetch_max(0, order);
  if (how.find("update") == 0) {
    ref.fetch_update_if([](std::uint8_t) { return false; }, [](std::uint8_t v) { return v; },
                        order);
  }
  if (how.find("swap") == 0) {
    ref.compare_exchange_strong(wrong, 9, cuda::memory_order_relaxed, order);
  }
  const int received = message;
  writer.join();
  return received == 42 ? 0 : 1;
});

TEST_CASE("acquiring orders a message, and ThreadSanitizer objects to the relaxed control") {
  const std::string how =
      GENERATE("load", "max that changes nothing", "swap that fails", "update that is not wanted");
  CAPTURE(how);
  CHECK(message_passing.run(how).status == 0);
  CHECK_THAT(message_passing.run(how + " relaxed").output, ContainsSubstring("data race"));
}

const support::scenario misuse("misuse", [](const std::string& what) {
  alignas(8) static int memory[2];
  const atomic_ref ref(memory[0]);
  int expected = 0;
  if (what == "aligned") static_cast<void>(atomic_ref(*reinterpret_cast<long*>(&memory[1])));
  if (what == "load cannot release") ref.load(cuda::memory_order_release);
  if (what == "cannot release") {
    ref.compare_exchange_weak(expected, 1, cuda::memory_order_seq_cst, cuda::memory_order_acq_rel);
  }
  if (what == "store cannot acquire") ref.store(1, cuda::memory_order_acquire);
  if (what == "cannot acquire") ref.store_add(1, cuda::memory_order_acq_rel);
  return 0;
});

TEST_CASE("a misaligned object or an impossible order asserts") {
  const std::string what = GENERATE("aligned", "load cannot release", "cannot release",
                                    "store cannot acquire", "cannot acquire");
  const support::outcome result = misuse.run(what);
  CHECK(result.status == 128 + SIGABRT);
  CHECK_THAT(result.output, ContainsSubstring(what));
}

}  // namespace
