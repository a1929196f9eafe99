// seq and par beside Thrust's back ends, and a plain read of the inputs.

#include "machine.hpp"
#include "report.hpp"
#include "runs.hpp"

#include <cupola/reduce_by_key_tbb.hpp>

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/system/tbb/execution_policy.h>

#include <oneapi/tbb/parallel_for.h>

#include <atomic>
#include <cstring>
#include <string>

namespace bench {
namespace {

template <class T>
void read_all(const T* data, std::size_t size) {
  static std::atomic<unsigned> sink;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(data);
  unsigned char lanes[64] = {};
  for (std::size_t at = 0; at + 64 <= size * sizeof(T); at += 64) {
    for (std::size_t i = 0; i < 64; ++i) lanes[i] |= bytes[at + i];
  }
  sink.store(*std::max_element(lanes, lanes + 64), std::memory_order_relaxed);
}

/// Small inputs are many slices of one array, or the CPU would learn their branches by heart.
template <class Key, class Value>
class workload {
 public:
  explicit workload(std::size_t capacity)
      : keys_(capacity), values_(capacity), keys_out_(capacity), values_out_(capacity) {
    for (std::size_t i = 0; i < capacity; ++i) values_[i] = static_cast<Value>(value_of(i));
  }

  void draw_keys(const run_lengths& lengths) {
    std::size_t run = 0;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const bool begins = lengths.exact ? i % lengths.mean == 0 : is_head(i, lengths.mean);
      keys_[i] = static_cast<Key>(run += begins ? 1U : 0U);
    }
  }

  /// Nanoseconds for each thousand items. Checks the digest of the output against `expected`.
  template <class Reduce>
  contender enter(const char* name, std::size_t size, std::size_t& expected, Reduce reduce) {
    const auto call = [=](std::size_t at) {
      return reduce(keys_.data() + at, keys_.data() + at + size, values_.data() + at,
                    keys_out_.data(), values_out_.data());
    };
    const auto runs = static_cast<std::size_t>(call(0).first - keys_out_.data());
    std::size_t digest = 1;
    for (std::size_t i = 0; i < runs; ++i) {
      digest = digest * 31 +
               static_cast<std::size_t>(keys_out_[i] * 3 + static_cast<int>(values_out_[i]));
      values_out_[i] = 99;
    }
    if (expected == 0) expected = digest;
    require(digest == expected, name);
    return timer(name, size, call);
  }

  contender enter_read(std::size_t size, bool parallel) {
    return timer("read", size, [=](std::size_t at) {
      const auto read = [=](const tbb::blocked_range<std::size_t>& part) {
        read_all(keys_.data() + part.begin(), part.size());
        read_all(values_.data() + part.begin(), part.size());
      };
      const tbb::blocked_range<std::size_t> whole(at, at + size, 64 * 1024);
      parallel&& whole.is_divisible() ? tbb::parallel_for(whole, read) : read(whole);
    });
  }

 private:
  template <class Call>
  static contender timer(const char* name, std::size_t size, Call call) {
    const std::size_t items = std::max<std::size_t>(size, 1'000'000);
    return {name, [=] {
              return 1e6 / static_cast<double>(items) * host_microseconds([&] {
                       for (std::size_t at = 0; at < items; at += size) call(at);
                     });
            }};
  }

  std::vector<Key> keys_;
  std::vector<Value> values_;
  std::vector<Key> keys_out_;
  std::vector<Value> values_out_;
};

template <class Where, class Policy, class... Operators>
void table(report& out, const std::string& title, double target, std::size_t largest,
           const std::vector<run_lengths>& shapes, Where where, Policy policy,
           Operators... operators) {
  if (!out.begin(title, "ns/1000")) return;
  constexpr bool parallel = std::is_same_v<Where, cupola::par_t>;
  std::vector<double> gains;
  std::vector<double> small_over_seq;
  for_each_type_pair([&](auto key, auto value, const std::string& types) {
    workload<decltype(key), decltype(value)> input(largest);
    for (const run_lengths& lengths : shapes) {
      input.draw_keys(lengths);
      for (const std::size_t exponent : {3U, 5U, 6U, 8U}) {
        const auto size = static_cast<std::size_t>(std::pow(10, exponent));
        if (size > largest) continue;
        std::size_t digest = 0;
        const auto with = [=](auto back_end) {
          return [=](auto... ranges) {
            return cupola::reduce_by_key(back_end, ranges..., operators...);
          };
        };
        std::vector<contender> field = {input.enter("cupola", size, digest, with(where)),
                                        input.enter("Thrust", size, digest, [=](auto... ranges) {
                                          return thrust::reduce_by_key(policy, ranges...,
                                                                       operators...);
                                        })};
        if (parallel && exponent <= 6) {
          field.push_back(input.enter("seq", size, digest, with(cupola::seq)));
        }
        // Last, so that cupola, like Thrust, does not find the workers asleep after `seq`.
        field.push_back(input.enter_read(size, parallel));
        const auto times =
            out.row(types + ", " + lengths.name + ", 10^" + std::to_string(exponent), field);
        gains.push_back(times[1] / times[0]);
        if (times.size() > 3) small_over_seq.push_back(times[2] / times[0]);
      }
    }
  });
  out.summary("geometric mean", geometric_mean(gains), target);
  out.summary("worst row", least(gains), 0.95);
  if (parallel) out.summary("worst row against seq", least(small_over_seq), 0.95);
}

void all_tables(report& out) {
  out.describe(describe_cpu());
  table(out, "seq", 1.5, 100'000'000, all_run_lengths(), cupola::seq, thrust::seq);
  table(out, "par", 2, 100'000'000, all_run_lengths(), cupola::par, thrust::tbb::par);
  table(out, "runs of one length on one thread", 0, 1'000'000, exact_run_lengths(), cupola::seq,
        thrust::seq);
  table(
      out, "custom operators on one thread", 0, 1'000'000, all_run_lengths(), cupola::seq,
      thrust::seq, [](auto a, auto b) { return a == b; },
      [](auto a, auto b) { return a < b ? b : a; });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
