// atomic_ref beside libcu++ and the one-word limit, over the contention grid.

#include "grid.cuh"

#include <cupola/atomic_ref.hpp>

#include <cuda/atomic>

#include <cstdint>
#include <string>
#include <type_traits>

namespace bench {
namespace {

enum class operation {
  add,
  sub,
  exchange,
  bit_xor,
  bit_and,
  bit_or,
  or_then_and,
  min,
  min_from_middle,
  max,
  add_zero,
  add_by_swaps,
  add_by_update
};

struct ours {
  static constexpr const char* name = "cupola";
  template <class T, cuda::thread_scope Scope>
  using ref = cupola::atomic_ref<T, Scope>;
};

struct theirs {
  static constexpr const char* name = "libcu++";
  template <class T, cuda::thread_scope Scope>
  using ref = cuda::atomic_ref<T, Scope>;
};

/// Relaxed at device scope, unless `Defaults` asks for what a bare call gives.
template <class Library, operation Op, bool Defaults>
struct through : workload {
  static constexpr const char* name = Library::name;
  static constexpr int initial_byte = Op == operation::min || Op == operation::bit_and ? 0xff
                                      : Op == operation::min_from_middle               ? 0x7f
                                                                                       : 0;
  static constexpr bool conserves = Op == operation::exchange;

  template <class T>
  static __device__ T update(T* bins, std::uint32_t /*size*/, std::uint32_t index, T operand) {
    constexpr auto scope = Defaults ? cuda::thread_scope_system : cuda::thread_scope_device;
    constexpr auto order = Defaults ? cuda::memory_order_seq_cst : cuda::memory_order_relaxed;
    const typename Library::template ref<T, scope> bin(bins[index]);
    if constexpr (Op == operation::add) {
      return bin.fetch_add(operand, order);
    } else if constexpr (Op == operation::add_zero) {  // which the compiler cannot foresee
      return bin.fetch_add(index == ~0U ? operand : T{0}, order);
    } else if constexpr (Op == operation::sub) {
      return bin.fetch_sub(operand, order);
    } else if constexpr (Op == operation::exchange) {
      return bin.exchange(operand, order);
    } else if constexpr (Op == operation::bit_xor) {
      return bin.fetch_xor(operand, order);
    } else if constexpr (Op == operation::bit_and) {
      return bin.fetch_and(operand, order);
    } else if constexpr (Op == operation::bit_or) {
      return bin.fetch_or(operand, order);
    } else if constexpr (Op == operation::or_then_and) {
      const T first = bin.fetch_or(operand, order);
      return static_cast<T>(first + bin.fetch_and(static_cast<T>(~operand), order));
    } else if constexpr (Op == operation::min || Op == operation::min_from_middle) {
      return bin.fetch_min(operand, order);
    } else if constexpr (Op == operation::max) {
      return bin.fetch_max(operand, order);
    } else if constexpr (Op == operation::add_by_update && std::is_same_v<Library, ours>) {
      return bin.fetch_update([=](T old) { return old + operand; }, order);
    } else {
      T old = bin.load(order);
      while (!bin.compare_exchange_weak(old, static_cast<T>(old + operand), order)) {
      }
      return old;
    }
  }
};

struct atomic_add : workload {
  static constexpr const char* name = "atomicAdd";

  template <class T>
  static __device__ T update(T* bins, std::uint32_t /*size*/, std::uint32_t index, T operand) {
    return atomicAdd(bins + index, operand);
  }
};

constexpr double worst_cell_target = 0.95;

struct tables {
  report& out;
  arena field;

  /// A `target` of 0 is none.
  template <class T, operation Op, class Peer = through<theirs, Op, false>, bool Defaults = false>
  void add(const std::string& title, double target, const std::vector<cell>& cells = grid()) {
    if (!out.begin(title)) return;
    const auto times = field.rows<T, through<ours, Op, Defaults>, Peer, one_word<true>>(out, cells);
    if constexpr (sizeof(T) < 4 && (Op == operation::bit_and || Op == operation::bit_or)) {
      out.summary("geometric mean against one word", geometric_mean(gains(times, 2)), 1 / 1.1);
    }
    print_means(out, cells, gains(times), target);
    out.summary("worst cell", least(gains(times)), worst_cell_target);
  }

  template <class T>
  void narrow(const std::string& type, double add_target, double swap_target) {
    add<T, operation::add>(type + " add", add_target);
    add<T, operation::sub>(type + " sub", swap_target);
    add<T, operation::exchange>(type + " exchange", swap_target);
    add<T, operation::bit_xor>(type + " xor", 15);
    add<T, operation::or_then_and>(type + " or then and", 15);
    add<T, operation::bit_and>(type + " and", 0);
    add<T, operation::bit_or>(type + " or", 0);
    add<T, operation::min>(type + " min", 1.5);
    add<T, operation::max>(type + " max", 1.5);
    add<T, operation::min_from_middle>(type + " min, bins filled with 0x7f", 1.5);
    add<T, operation::add>(type + " add, off the grid", 0, off_grid());
    add<T, operation::max>(type + " max, off the grid", 0, off_grid());
  }

  template <class T>
  void wide(const std::string& type) {
    add<T, operation::add>(type + " add", 0.97);
    add<T, operation::exchange>(type + " exchange", 0.97);
    add<T, operation::bit_xor>(type + " xor", 0.97);
    add<T, operation::max>(type + " max", 0.97);
  }

  template <class T>
  void add_with_defaults(const std::string& type) {
    std::vector<cell> cells = grid();
    for (cell& c : cells) {  // a system-wide fence takes microseconds
      if (c.space == memory::shared) c = in_shared(c.name, c.bins, 1);
    }
    add<T, operation::add, through<theirs, operation::add, true>, true>(
        type + " add, seq_cst at system scope, one shared operation a thread", 0, cells);
  }
};

void all_tables(report& out) {
  out.describe(describe_gpu());
  tables all{out, {}};
  all.narrow<std::uint8_t>("uint8", 8, 5);
  all.narrow<std::uint16_t>("uint16", 4, 4);
  all.add<std::int8_t, operation::max>("int8 max", 1.5);
  all.add<std::uint8_t, operation::add_by_swaps>("uint8 add by a compare-exchange loop", 0);
  all.add<std::uint8_t, operation::add_by_update>("uint8 add by fetch_update, against that loop",
                                                  0);
  all.add<__half, operation::add, atomic_add>("half add, against atomicAdd", 2.5);
  all.add<__half, operation::add, paired_add<true>>("half add, against a pair's atomicAdd", 0);
  all.add<float, operation::min_from_middle>("float min", 2);
  all.add<float, operation::max>("float max", 2);
  all.add<float, operation::add>("float add", 0);
  all.add<float, operation::add_zero>("float add of zero", 0);
  all.wide<std::uint32_t>("uint32");
  all.wide<unsigned long long>("uint64");
  all.add_with_defaults<std::uint8_t>("uint8");
  all.add_with_defaults<std::uint32_t>("uint32");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
