// Litmus tests. Each runs beside a relaxed control, which must show the behaviour that it rules
// out.

#include "support/gpu.hpp"

#include <cupola/atomic_ref.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cstdint>

namespace ordering_test {

using cuda::memory_order;
using support::buffer;
constexpr auto relaxed = cuda::memory_order_relaxed;

template <class T>
using ref = cupola::atomic_ref<T, cuda::thread_scope_device>;

/// Reads through L1, which keeps a line until something acquires.
__device__ int read_cached(const int* address) {
  int value = 0;
  asm volatile("ld.global.ca.s32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

/// Each on a line of its own.
struct alignas(256) line {
  int value;
};

enum class way {
  load,
  add,
  exchange,
  bit_or,
  failed_swap,
  idle_max,
  update,
  half_add,
  float_max,
  word_add,
  own_fence,
  count
};

/// A whole warp works on the flag's word, so that its lanes merge. The flag is its first byte.
template <way Way>
__device__ void touch(int* flag, memory_order order) {
  auto* const bytes = reinterpret_cast<std::uint8_t*>(flag);
  const ref<std::uint8_t> byte(bytes[1 + threadIdx.x % 2]);
  if constexpr (Way == way::load) {
    byte.load(order);
  } else if constexpr (Way == way::add) {
    byte.fetch_add(1, order);
  } else if constexpr (Way == way::exchange) {
    byte.exchange(1, order);
  } else if constexpr (Way == way::bit_or) {
    byte.fetch_or(1, order);
  } else if constexpr (Way == way::failed_swap) {
    std::uint8_t never = 0xee;
    byte.compare_exchange_strong(never, 0, relaxed, order);
  } else if constexpr (Way == way::idle_max) {
    byte.fetch_max(0, order);
  } else if constexpr (Way == way::update) {
    byte.fetch_update([](std::uint8_t v) { return v + 1; }, order);
  } else if constexpr (Way == way::half_add) {
    ref<__half>(reinterpret_cast<__half*>(flag)[1]).fetch_add(__float2half(1), order);
  } else if constexpr (Way == way::float_max) {
    ref<float>(*reinterpret_cast<float*>(flag)).fetch_max(-1, order);
  } else if constexpr (Way == way::word_add) {
    ref<int>(*flag).fetch_add(256, order);
  } else {
    byte.fetch_add(1, relaxed);
    if (order == cuda::memory_order_acquire) __threadfence();
  }
}

struct mailbox {
  line message;
  line cached;
  line flag;
};

// The reader caches the message before it is written, so it stays stale unless `touch` acquires.
template <way Way>
__global__ void receive(mailbox* box, memory_order order, int* received) {
  const ref<std::uint8_t> flag(*reinterpret_cast<std::uint8_t*>(&box->flag));
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    ref<int>(box->cached.value).wait(0, relaxed);
    box->message.value = 42;
    flag.store(1, cuda::memory_order_release);
  } else if (blockIdx.x == 1) {
    ref<int>(box->cached.value).store(1 + read_cached(&box->message.value), relaxed);
    flag.wait(0, relaxed);
    __syncwarp();
    touch<Way>(&box->flag.value, order);
    received[threadIdx.x] = read_cached(&box->message.value);
  }
}

template <way Way = way::load, class Check>
void for_each_way(Check check) {
  if constexpr (Way != way::count) {
    check(std::integral_constant<way, Way>{});
    for_each_way<static_cast<way>(static_cast<int>(Way) + 1)>(check);
  }
}

TEST_CASE("every lane that acquires gets the message") {
  support::require_gpu();
  for_each_way([](auto kind) {
    INFO("way " << static_cast<int>(decltype(kind)::value));
    const auto received_with = [](memory_order order) {
      const buffer<mailbox> box(1);
      const buffer<int> received(32);
      receive<decltype(kind)::value><<<2, 32>>>(box.data(), order, received.data());
      return received.read();
    };
    CHECK(received_with(cuda::memory_order_acquire) == std::vector<int>(32, 42));
    CHECK(received_with(relaxed) == std::vector<int>(32, 0));
  });
}

constexpr unsigned pairs = 32;  // of blocks, which must all be resident
constexpr unsigned turns = 3000;

/// Brings the two blocks of a pair to the same turn.
__device__ void meet(line* arrivals, unsigned turn) {
  const ref<int> count(arrivals[blockIdx.x / 2].value);
  count.fetch_add(1);
  while (count.load(relaxed) < 2 * static_cast<int>(turn + 1)) {
  }
}

// Each block of a pair sets its own byte and reads the other's. The choices are constants, since a
// few branches between the two accesses are enough to keep the control from failing.
template <memory_order Order, bool ByOr>
__global__ void store_then_load(line* arrivals, line* bytes, std::uint8_t* seen) {
  for (unsigned turn = 0; turn < turns; ++turn) {
    const auto byte_of = [&](unsigned block) {
      return ref<std::uint8_t>(*reinterpret_cast<std::uint8_t*>(&bytes[block * turns + turn]));
    };
    const auto mine = byte_of(blockIdx.x);
    const auto theirs = byte_of(blockIdx.x ^ 1);
    meet(arrivals, turn + mine.load(relaxed) + theirs.load(relaxed));  // brings the lines near
    // The blocks leave up to a round trip apart. Sweep one across the other, to make them coincide.
    const unsigned delay = blockIdx.x % 2 == 0 ? 500 : turn % 100 * 10;
    for (const long long start = clock64(); clock64() - start < delay;) {
    }
    ByOr ? mine.store_or(1, Order) : mine.store(1, Order);
    seen[turn * 2 * pairs + blockIdx.x] = theirs.load(Order);
  }
}

TEST_CASE("seq_cst rules out store buffering") {
  support::require_gpu();
  const auto both_missed_in = [](auto kernel) {
    const buffer<line> arrivals(pairs);
    const buffer<line> bytes(std::size_t{2} * pairs * turns);
    const buffer<std::uint8_t> results(bytes.size());
    kernel<<<2 * pairs, 1>>>(arrivals.data(), bytes.data(), results.data());
    const std::vector<std::uint8_t> seen = results.read();
    int count = 0;
    for (std::size_t i = 0; i < seen.size(); i += 2) count += seen[i] + seen[i + 1] == 0 ? 1 : 0;
    return count;
  };
  CHECK(both_missed_in(store_then_load<cuda::memory_order_seq_cst, false>) == 0);
  CHECK(both_missed_in(store_then_load<cuda::memory_order_seq_cst, true>) == 0);
  CHECK(both_missed_in(store_then_load<relaxed, false>) > 0);
  CHECK(both_missed_in(store_then_load<relaxed, true>) > 0);
}

// Four locks share a word, and lanes of one warp contend for them.
__global__ void count_under_locks(std::uint8_t* locks, line* counters, bool ordered) {
  const ref<std::uint8_t> lock(locks[threadIdx.x % 4]);
  int* const counter = &counters[threadIdx.x % 4].value;
  for (int turn = 0; turn < 4; ++turn) {
    while (lock.exchange(1, ordered ? cuda::memory_order_acquire : relaxed) != 0) {
      lock.wait(1, relaxed);
    }
    *counter = read_cached(counter) + 1;
    lock.store(0, ordered ? cuda::memory_order_release : relaxed);
  }
}

TEST_CASE("a byte serves as a lock") {
  support::require_gpu();
  const bool ordered = GENERATE(true, false);
  const buffer<std::uint8_t> locks(4);
  const buffer<line> counters(4);
  count_under_locks<<<16, 40>>>(locks.data(), counters.data(), ordered);
  int total = 0;
  for (const line& counter : counters.read()) total += counter.value;
  CHECK((total == 16 * 40 * 4) == ordered);
}

}  // namespace ordering_test
