// The host side of atomic_ref beside the standard library's.

#include "machine.hpp"
#include "report.hpp"

#include <cupola/atomic_ref.hpp>

#include <atomic>
#include <cstdint>
#include <thread>

namespace bench {
namespace {

constexpr int calls = 100'000;

/// Nanoseconds for each call, with all the threads on one object.
template <class T, class Ref, class Operation>
contender on_threads(const char* name, int threads, Operation operation) {
  return {name, [=] {
            alignas(64) T object{};
            const double time = host_microseconds([&] {
              std::vector<std::jthread> team(static_cast<std::size_t>(threads));
              for (std::jthread& member : team) {
                member = std::jthread([&] {
                  for (int i = 0; i < calls; ++i) operation(Ref(object));
                });
              }
            });
            return time * 1000 / calls;
          }};
}

void all_tables(report& out) {
  out.describe(describe_cpu());
  if (!out.begin("atomic_ref on the host", "ns")) return;
  std::vector<double> gains;
  const auto rows = [&]<class T>(const std::string& label, T /*type*/, auto operation) {
    for (const int threads : {1, 2}) {
      const auto times =
          out.row(label + (threads == 1 ? ", 1 thread" : ", 2 threads"),
                  {on_threads<T, cupola::atomic_ref<T>>("cupola", threads, operation),
                   on_threads<T, std::atomic_ref<T>>("std", threads, operation)},
                  std::chrono::milliseconds(100));
      gains.push_back(times[1] / times[0]);
    }
  };
  rows("uint8 fetch_add", std::uint8_t{}, [](auto ref) { ref.fetch_add(3); });
  rows("uint16 fetch_xor", std::uint16_t{}, [](auto ref) { ref.fetch_xor(3); });
  rows("uint32 exchange", std::uint32_t{}, [](auto ref) { ref.exchange(3); });
  rows("uint64 load and compare-exchange", std::uint64_t{}, [](auto ref) {
    std::uint64_t seen = ref.load();
    ref.compare_exchange_strong(seen, seen + 1);
  });
  rows("float fetch_add", float{}, [](auto ref) { ref.fetch_add(1); });
  out.summary("geometric mean", geometric_mean(gains));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
