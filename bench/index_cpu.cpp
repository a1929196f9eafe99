// histogram and reduce_by_index on seq and par, beside a plain loop on one thread. A plain read of
// the inputs is the floor. Every contender clears its table inside the timing.

#include "machine.hpp"
#include "report.hpp"

#include <cupola/reduce_by_index_tbb.hpp>

#include <oneapi/tbb/parallel_for.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace bench {
namespace {

using range = tbb::blocked_range<std::size_t>;

constexpr std::size_t items = 10'000'000;

double uniform(std::uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15U;
  x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9U;
  return static_cast<double>((x ^ x >> 32) >> 11) * 0x1p-53;
}

template <class T, class Draw>
std::vector<T> draw(std::size_t size, Draw each) {
  std::vector<T> drawn(size);
  tbb::parallel_for(std::size_t{0}, size,
                    [&](std::size_t i) { drawn[i] = static_cast<T>(each(i)); });
  return drawn;
}

struct input {
  std::string name;
  std::size_t bins;
  std::vector<std::uint32_t> indices;
};

/// Zipf draws bin r in proportion to 1 / r.
input draw_input(std::size_t bins, bool zipf) {
  const auto count = static_cast<double>(bins);
  return {std::to_string(bins) + (zipf ? " Zipf" : " even"), bins,
          draw<std::uint32_t>(items, [=](std::size_t i) {
            return zipf ? std::pow(count + 1, uniform(i)) - 1 : count * uniform(i);
          })};
}

template <class T>
void read(bool parallel, const T* data, std::size_t size) {
  static std::atomic<unsigned> sink;
  const auto read_part = [=](const range& part) {
    const auto* const bytes = reinterpret_cast<const unsigned char*>(data);
    unsigned char lanes[64] = {};
    for (std::size_t at = part.begin(); at + 64 <= part.end(); at += 64) {
      for (std::size_t i = 0; i < 64; ++i) lanes[i] |= bytes[at + i];
    }
    sink.store(*std::max_element(lanes, lanes + 64), std::memory_order_relaxed);
  };
  const range whole(0, size * sizeof(T), 256 * 1024);
  parallel ? tbb::parallel_for(whole, read_part) : read_part(whole);
}

/// The rows of one table, for one back end.
class table {
 public:
  table(report& out, bool parallel) : out_(out), parallel_(parallel) {}

  /// `ours(where, results)` and `loop(results)` each write `size` results.
  template <class Out, class Ours, class Loop, class Read>
  void add(const std::string& label, std::size_t size, Ours ours, Loop loop, Read read_inputs) {
    std::vector<Out> results(size);
    std::vector<Out> expected(size);
    const auto timer = [](const char* name, auto work) {
      return contender{name, [=] { return host_microseconds(work); }};
    };
    const auto call = [&] {
      parallel_ ? ours(cupola::par, results.data()) : ours(cupola::seq, results.data());
    };
    const auto times =
        out_.row(label,
                 {timer("cupola", call), timer("loop", [&] { loop(expected.data()); }),
                  timer("read", [&] { read_inputs(parallel_); })},
                 std::chrono::milliseconds(25), 7);
    require(results == expected, label);
    gains_.push_back(times[1] / times[0]);
  }

  void sum_up(bool has_targets) {
    out_.summary("geometric mean", geometric_mean(gains_), !has_targets ? 0 : parallel_ ? 5 : 1);
    out_.summary("worst row", least(gains_), has_targets ? 0.9 : 0);
  }

 private:
  report& out_;
  bool parallel_;
  std::vector<double> gains_;
};

/// `bin_of` is what the plain loop does in place of `bins`.
template <class Sample, class BinOf, class... Bins>
void add_counts(table& rows, const std::string& label, const std::vector<Sample>& samples,
                std::size_t size, BinOf bin_of, Bins... bins) {
  rows.add<std::uint32_t>(
      label, size,
      [&](auto where, std::uint32_t* counts) {
        cupola::histogram(where, samples.begin(), samples.end(), counts, counts + size, bins...);
      },
      [&, size](std::uint32_t* counts) {
        std::fill_n(counts, size, 0);
        for (const Sample sample : samples) {
          if (const std::size_t bin = bin_of(sample); bin < size) ++counts[bin];
        }
      },
      [&](bool parallel) { read(parallel, samples.data(), samples.size()); });
}

/// `Width` is 1 for scalars. `plain` is what the plain loop does in place of `op`.
template <std::size_t Width = 1, class Value, class Op, class Plain>
void add_sums(table& rows, const std::string& name, const input& in,
              const std::vector<Value>& values, Value init, Op op, Plain plain) {
  const std::uint32_t* const indices = in.indices.data();
  const Value* const data = values.data();
  const std::size_t size = std::min(items, values.size() / Width);
  const std::size_t bins = in.bins;
  const auto shaped = [](auto* elements) {
    if constexpr (Width == 1) {
      return elements;
    } else {
      return cupola::rows(elements, Width);
    }
  };
  rows.add<Value>(
      name + ", " + in.name, bins * Width,
      [=](auto where, Value* out) {
        cupola::reduce_by_index(where, indices, indices + size, shaped(data), shaped(out),
                                shaped(out + bins * Width), init, op);
      },
      [=](Value* out) {
        std::fill_n(out, bins * Width, init);
        for (std::size_t item = 0; item < size; ++item) {
          if (indices[item] >= bins) continue;
          Value* const sums = out + indices[item] * Width;
          for (std::size_t i = 0; i < Width; ++i) sums[i] = plain(sums[i], data[item * Width + i]);
        }
      },
      [=](bool parallel) {
        read(parallel, indices, size);
        read(parallel, data, size * Width);
      });
}

/// Small whole numbers around zero, so that even the plain loop's float sums are exact.
template <class Value>
std::vector<Value> draw_values(std::size_t size = items) {
  return draw<Value>(size, [](std::size_t i) { return std::floor(255 * uniform(~i)) - 127; });
}

void scalar_rows(table& rows, const std::vector<input>& inputs) {
  const auto floats = draw_values<float>();
  const auto doubles = draw_values<double>();
  const auto ints = draw_values<int>();
  const auto prices = draw<float>(items, [](std::size_t i) { return uniform(~i); });
  const std::plus<> plus;
  const auto lower = [](auto a, auto b) { return std::min(a, b); };
  const auto higher = [](auto a, auto b) { return std::max(a, b); };
  const auto itself = [](std::size_t sample) { return sample; };
  for (const input& in : inputs) {
    add_counts(rows, "counts, " + in.name, in.indices, in.bins, itself);
    add_sums(rows, "float sums", in, floats, 0.0F, plus, plus);
    add_sums(rows, "double sums", in, doubles, 0.0, plus, plus);
    add_sums(rows, "int sums", in, ints, 0, plus, plus);
    add_sums(rows, "float minima", in, prices, 9.0F, cupola::minimum{}, lower);
    add_sums(rows, "int maxima", in, ints, -999, cupola::maximum{}, higher);
    if (in.bins != 256) continue;
    add_counts(rows, "counts of bytes, " + in.name,
               std::vector<std::uint8_t>(in.indices.begin(), in.indices.end()), 256, itself);
  }
}

void other_rows(table& rows, const std::vector<input>& inputs) {
  // The plain loops are right only because these divisions are by powers of two.
  add_counts(
      rows, "even_bins of floats, 1024", draw<float>(items, uniform), 1024,
      [](float x) { return x >= 0 && x < 1 ? static_cast<unsigned>(x * 1024) : ~0U; },
      cupola::even_bins(0, 1));
  add_counts(
      rows, "even_bins of integers, 1024", inputs.back().indices, 1024,
      [](std::uint32_t x) { return x / 4096; }, cupola::even_bins(0, 1 << 22));
  const auto floats = draw_values<float>(4 * items);
  for (const input& in : inputs) {
    if (in.bins > 50'000) continue;
    add_sums<4>(rows, "rows of 4", in, floats, 0.0F, std::plus<>{}, std::plus<>{});
    add_sums<128>(rows, "rows of 128", in, floats, 0.0F, std::plus<>{}, std::plus<>{});
  }
}

void all_tables(report& out) {
  out.describe(describe_cpu());
  std::vector<input> inputs;
  for (const std::size_t bins : {256U, 50'000U, 1'000'000U, 16'000'000U}) {
    for (const bool zipf : {false, true}) inputs.push_back(draw_input(bins, zipf));
  }
  for (const bool has_targets : {true, false}) {
    for (const bool parallel : {false, true}) {
      const std::string title = has_targets ? "10^7 scalars by index" : "even_bins and rows";
      if (!out.begin(title + (parallel ? ", par" : ", seq"))) continue;
      table rows(out, parallel);
      has_targets ? scalar_rows(rows, inputs) : other_rows(rows, inputs);
      rows.sum_up(has_targets);
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
