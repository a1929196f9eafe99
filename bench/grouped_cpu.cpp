// seq and par beside Thrust's back ends, or a plain loop where Thrust has no such algorithm. A
// plain read of the inputs is the floor.

#include "machine.hpp"
#include "report.hpp"
#include "runs.hpp"

#include <cupola/reduce_by_key_tbb.hpp>
#include <cupola/scan_by_key_tbb.hpp>
#include <cupola/segmented_reduce_tbb.hpp>

#include <thrust/execution_policy.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/system/tbb/execution_policy.h>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_scan.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <string>

namespace bench {
namespace {

using range = tbb::blocked_range<std::size_t>;

/// Small inputs are many slices of this many items, or the CPU would learn their branches by heart.
constexpr std::size_t least_items = 1'000'000;
constexpr std::size_t most_items = 100'000'000;

constexpr run_lengths power_law = {"power law", 14};

/// Calls `work` on parts of a range, from several threads if `parallel`.
template <class Work>
void for_parts(bool parallel, const range& whole, Work work) {
  parallel&& whole.is_divisible() ? tbb::parallel_for(whole, work) : work(whole);
}

template <class Work>
void for_each_item(std::size_t count, Work work) {
  for_parts(true, {0, count, 4096}, [=](const range& part) {
    for (std::size_t i = part.begin(); i < part.end(); ++i) work(i);
  });
}

/// Memory that all tables share, and that is paged in before anything is timed.
class block {
 public:
  template <class T>
  T* as(std::size_t count) {
    const std::size_t wanted = count * sizeof(T);
    if (wanted > touched_) {
      for_parts(true, {touched_, wanted, 1 << 21}, [&](const range& part) {
        std::memset(bytes_.get() + part.begin(), 0, part.size());
      });
      touched_ = wanted;
    }
    return reinterpret_cast<T*>(bytes_.get());
  }

 private:
  std::unique_ptr<char[]> bytes_{new char[most_items * 8]};
  std::size_t touched_ = 0;
};

struct memory {
  block keys;
  block values;
  block keys_out;
  block out[2];  ///< cupola's, and its peer's
};

void read_bytes(bool parallel, const void* data, std::size_t size) {
  static std::atomic<unsigned> sink;
  for_parts(parallel, {0, size, 256 * 1024}, [=](const range& part) {
    const auto* const bytes = static_cast<const unsigned char*>(data);
    unsigned char lanes[64] = {};
    for (std::size_t at = part.begin(); at + 64 <= part.end(); at += 64) {
      for (std::size_t i = 0; i < 64; ++i) lanes[i] |= bytes[at + i];
    }
    sink.store(*std::max_element(lanes, lanes + 64), std::memory_order_relaxed);
  });
}

/// Gives each run the next number as its key.
template <class Key>
void draw_keys(Key* keys, std::size_t size, const run_lengths& lengths) {
  if (lengths.name == power_law.name) {
    for (std::size_t at = 0, run = 0; at < size; at += power_law_length(run++)) {
      std::fill(keys + at, keys + std::min(size, at + power_law_length(run)),
                static_cast<Key>(run));
    }
    return;
  }
  for_each_item(size, [=](std::size_t i) {
    keys[i] = lengths.exact ? i % lengths.mean == 0 : is_head(i, lengths.mean);
  });
  const auto number = [=](const range& part, std::size_t run, bool is_final) {
    for (std::size_t i = part.begin(); i < part.end(); ++i) {
      run += static_cast<std::size_t>(keys[i]);
      if (is_final) keys[i] = static_cast<Key>(run);
    }
    return run;
  };
  tbb::parallel_scan(range(0, size, 65'536), std::size_t{0}, number, std::plus<>{});
}

/// Does the slice of `size` items from `first` on. Returns how many bytes of results it wrote.
using call = std::function<std::size_t(std::size_t first, std::size_t size)>;

struct entrants {
  call seq;
  call par;
  call peer;
  call parallel_peer;
  std::function<void(bool parallel, std::size_t first, std::size_t size)> read;
  std::function<void(std::size_t size)> prepare = [](std::size_t) {};
};

/// The rows of one table, for one back end.
class table {
 public:
  table(report& out, memory& arrays, bool parallel, const char* peer,
        std::vector<run_lengths> shapes, std::vector<std::size_t> exponents)
      : out_(out),
        arrays_(arrays),
        parallel_(parallel),
        peer_(peer),
        shapes_(std::move(shapes)),
        exponents_(std::move(exponents)) {}

  memory& arrays() const { return arrays_; }
  std::size_t capacity() const { return std::max(least_items, size_of(exponents_.back())); }

  /// Adds a row for each shape and size. `draw(shape)` makes the groups.
  void add(const std::string& types, const std::function<void(const run_lengths&)>& draw,
           const entrants& all) {
    for (const run_lengths& lengths : shapes_) {
      draw(lengths);
      for (const std::size_t exponent : exponents_) {
        add_row(types + ", " + lengths.name + ", 10^" + std::to_string(exponent), size_of(exponent),
                all);
      }
    }
  }

  void sum_up() {
    out_.summary("geometric mean", geometric_mean(gains_), 2);
    out_.summary("worst row", least(gains_), 0.9);
    if (parallel_) out_.summary("worst row against seq", least(gains_over_seq_), 0.95);
  }

 private:
  static std::size_t size_of(std::size_t exponent) {
    return static_cast<std::size_t>(std::pow(10, exponent));
  }

  /// Nanoseconds for each thousand items.
  static contender timer(const char* name, std::size_t size, const call& work,
                         std::size_t& written) {
    const std::size_t items = std::max(size, least_items);
    return {name, [=, &written] {
              return 1e6 / static_cast<double>(items) * host_microseconds([&] {
                       for (std::size_t at = 0; at < items; at += size) written = work(at, size);
                     });
            }};
  }

  void add_row(const std::string& label, std::size_t size, const entrants& all) {
    all.prepare(size);
    std::size_t written[3] = {};
    std::vector<contender> field = {
        timer("cupola", size, parallel_ ? all.par : all.seq, written[0]),
        timer(peer_, size, parallel_ ? all.parallel_peer : all.peer, written[1])};
    if (parallel_ && size <= least_items) field.push_back(timer("seq", size, all.seq, written[2]));
    // Last, so that cupola, like its peer, does not find the workers asleep after `seq`.
    const auto read = [&](std::size_t first, std::size_t count) {
      all.read(parallel_, first, count);
      return std::size_t{0};
    };
    field.push_back(timer("read", size, read, written[2]));
    const auto times = out_.row(label, field, std::chrono::milliseconds(3));
    gains_.push_back(times[1] / times[0]);
    if (times.size() > 3) gains_over_seq_.push_back(times[2] / times[0]);
    require(written[0] == written[1] && std::memcmp(arrays_.out[0].as<char>(0),
                                                    arrays_.out[1].as<char>(0), written[0]) == 0,
            label);
  }

  report& out_;
  memory& arrays_;
  bool parallel_;
  const char* peer_;
  std::vector<run_lengths> shapes_;
  std::vector<std::size_t> exponents_;
  std::vector<double> gains_;
  std::vector<double> gains_over_seq_;
};

template <class Value>
const Value* draw_values(memory& arrays, std::size_t count) {
  auto* const values = arrays.values.as<Value>(count);
  for_each_item(count, [=](std::size_t i) { values[i] = static_cast<Value>(value_of(i)); });
  return values;
}

/// Races two algorithms that take `(where, keys_first, keys_last, values, keys_out, out)`, and
/// return the end of `out`.
template <class Key, class Value, bool ReadsValues = true, class Ours, class Theirs>
void add_by_key(table& rows, const std::string& types, Ours ours, Theirs theirs) {
  const std::size_t capacity = rows.capacity();
  auto* const keys = rows.arrays().keys.as<Key>(capacity);
  const auto* const values = draw_values<Value>(rows.arrays(), capacity);
  auto* const keys_out = rows.arrays().keys_out.as<Key>(capacity);
  const auto enter = [&](auto algorithm, auto where, block& results) -> call {
    return [=, out = results.as<Value>(capacity)](std::size_t first, std::size_t size) {
      const Key* const from = keys + first;
      const Value* const end = algorithm(where, from, from + size, values + first, keys_out, out);
      return static_cast<std::size_t>(end - out) * sizeof(Value);
    };
  };
  block* const out = rows.arrays().out;
  rows.add(types, [=](const run_lengths& lengths) { draw_keys(keys, capacity, lengths); },
           {enter(ours, cupola::seq, out[0]), enter(ours, cupola::par, out[0]),
            enter(theirs, thrust::seq, out[1]), enter(theirs, thrust::tbb::par, out[1]),
            [=](bool parallel, std::size_t first, std::size_t size) {
              read_bytes(parallel, keys + first, size * sizeof(Key));
              if (ReadsValues) read_bytes(parallel, values + first, size * sizeof(Value));
            }});
}

template <class... Operators>
void add_reductions(table& rows, Operators... operators) {
  for_each_type_pair([&](auto key, auto value, const std::string& types) {
    add_by_key<decltype(key), decltype(value)>(
        rows, types,
        [=](auto... all) { return cupola::reduce_by_key(all..., operators...).second; },
        [=](auto... all) { return thrust::reduce_by_key(all..., operators...).second; });
  });
}

void sums_of_runs(table& rows) { add_reductions(rows); }

void custom_operators(table& rows) {
  add_reductions(
      rows, [](auto a, auto b) { return a == b; }, [](auto a, auto b) { return a < b ? b : a; });
}

void run_lengths_of_keys(table& rows) {
  const auto ours = [](auto where, auto first, auto last, auto, auto keys_out, auto out) {
    return cupola::run_length_encode(where, first, last, keys_out, out).second;
  };
  const auto theirs = [](auto where, auto first, auto last, auto, auto keys_out, auto out) {
    return thrust::reduce_by_key(where, first, last, thrust::make_constant_iterator(1), keys_out,
                                 out)
        .second;
  };
  add_by_key<std::int8_t, int, false>(rows, "int8", ours, theirs);
  add_by_key<std::int32_t, int, false>(rows, "int32", ours, theirs);
}

void scans(table& rows) {
  const auto add_inclusive = [&](auto key, auto value, const std::string& types) {
    add_by_key<decltype(key), decltype(value)>(
        rows, "incl. " + types,
        [](auto where, auto first, auto last, auto values, auto, auto out) {
          return cupola::inclusive_scan_by_key(where, first, last, values, out);
        },
        [](auto where, auto first, auto last, auto values, auto, auto out) {
          return thrust::inclusive_scan_by_key(where, first, last, values, out);
        });
  };
  add_inclusive(std::int8_t{}, std::int8_t{}, "int8 / int8");
  add_inclusive(std::int32_t{}, float{}, "int32 / float");
  add_by_key<std::int32_t, std::int32_t>(
      rows, "excl. int32 / int32",
      [](auto where, auto first, auto last, auto values, auto, auto out) {
        return cupola::exclusive_scan_by_key(where, first, last, values, out, 0);
      },
      [](auto where, auto first, auto last, auto values, auto, auto out) {
        return thrust::exclusive_scan_by_key(where, first, last, values, out, 0);
      });
}

/// The segments of a slice: `count + 1` offsets into `size` items.
struct segments {
  const int* offsets;
  std::size_t count;
  std::size_t size;
};

/// Races `ours(where, segments, values, out)` with `loop(first, last, values, out, segment,
/// count)`, which does one segment. An item has `width` elements, and a segment `results`. The
/// sizes in the table count elements.
template <class Value, class Ours, class Loop>
void add_by_offset(table& rows, const std::string& types, std::size_t width, std::size_t results,
                   Ours ours, Loop loop) {
  const std::size_t capacity = rows.capacity();
  const auto* const values = draw_values<Value>(rows.arrays(), capacity);
  std::vector<int> heads;
  std::vector<int> offsets;
  std::vector<std::size_t> slice_starts;
  const auto draw = [&](const run_lengths& lengths) {
    int* const keys = rows.arrays().keys.as<int>(capacity / width);
    draw_keys(keys, capacity / width, lengths);
    heads.clear();
    for (std::size_t i = 1; i < capacity / width; ++i) {
      if (keys[i] != keys[i - 1]) heads.push_back(static_cast<int>(i));
    }
  };
  // The end of a slice also ends a segment.
  const auto cut_slices = [&](std::size_t size) {
    offsets.clear();
    slice_starts.clear();
    auto head = heads.begin();
    for (std::size_t at = 0; at < std::max(size, least_items); at += size) {
      const auto end = std::lower_bound(head, heads.end(), static_cast<int>((at + size) / width));
      slice_starts.push_back(offsets.size());
      offsets.push_back(static_cast<int>(at / width));
      offsets.insert(offsets.end(), std::upper_bound(head, end, offsets.back()), end);
      head = end;
    }
    slice_starts.push_back(offsets.size());
    offsets.push_back(static_cast<int>(std::max(size, least_items) / width));
  };
  const auto slice = [&](std::size_t first, std::size_t size) {
    const std::size_t* const start = &slice_starts[first / size];
    return segments{&offsets[start[0]], start[1] - start[0], capacity / width};
  };
  const auto enter = [&](auto algorithm, block& into) -> call {
    return
        [=, out = into.as<Value>(capacity / width * results)](std::size_t first, std::size_t size) {
          const segments all = slice(first, size);
          algorithm(all, out);
          return all.count * results * sizeof(Value);
        };
  };
  const auto ours_on = [=](auto where) {
    return [=](const segments& all, Value* out) { ours(where, all, values, out); };
  };
  const auto loop_on = [=](bool parallel) {
    return [=](const segments& all, Value* out) {
      const auto part_of = [=](const range& part) {
        for (std::size_t i = part.begin(), end = part.end(); i < end; ++i) {
          loop(static_cast<std::size_t>(all.offsets[i]),
               static_cast<std::size_t>(all.offsets[i + 1]), values, out, i, all.count);
        }
      };
      const auto elements =
          static_cast<std::size_t>(all.offsets[all.count] - all.offsets[0]) * width;
      for_parts(parallel && elements > 10'000, {0, all.count}, part_of);
    };
  };
  block* const out = rows.arrays().out;
  rows.add(types, draw,
           {enter(ours_on(cupola::seq), out[0]), enter(ours_on(cupola::par), out[0]),
            enter(loop_on(false), out[1]), enter(loop_on(true), out[1]),
            [=](bool parallel, std::size_t first, std::size_t size) {
              const segments all = slice(first, size);
              read_bytes(parallel, all.offsets, all.count * sizeof(int));
              read_bytes(parallel, values + first, size * sizeof(Value));
            },
            cut_slices});
}

void sums_of_segments(table& rows) {
  const auto ours = [](auto where, const segments& all, auto* values, auto* out) {
    cupola::segmented_reduce(where, all.offsets, all.offsets + all.count + 1, values,
                             values + all.size, out, 0);
  };
  const auto loop = [](std::size_t first, std::size_t last, auto* values, auto* out,
                       std::size_t segment, std::size_t) {
    std::decay_t<decltype(*out)> sum = 0;
    for (std::size_t i = first; i < last; ++i) sum += values[i];
    out[segment] = sum;
  };
  add_by_offset<int>(rows, "int32", 1, 1, ours, loop);
  add_by_offset<float>(rows, "float", 1, 1, ours, loop);
}

void several_columns(table& rows) {
  const auto ours = [](auto where, const segments& all, const float* values, float* out) {
    cupola::segmented_reduce(where, all.offsets, all.offsets + all.count + 1, values,
                             values + all.size,
                             cupola::columns(out, out + all.count, out + 2 * all.count),
                             cupola::columns(0, INFINITY, -INFINITY),
                             cupola::columns(std::plus<>{}, cupola::minimum{}, cupola::maximum{}));
  };
  const auto loop = [](std::size_t first, std::size_t last, const float* values, float* out,
                       std::size_t segment, std::size_t count) {
    float sum = 0;
    float low = INFINITY;
    float high = -INFINITY;
    for (std::size_t i = first; i < last; ++i) {
      sum += values[i];
      low = std::min(low, values[i]);
      high = std::max(high, values[i]);
    }
    out[segment] = sum;
    out[count + segment] = low;
    out[2 * count + segment] = high;
  };
  add_by_offset<float>(rows, "float", 1, 3, ours, loop);
}

void whole_rows(table& rows) {
  for (const std::size_t width : {16U, 128U, 4096U}) {
    const auto ours = [=](auto where, const segments& all, const float* values, float* out) {
      const auto in = cupola::rows(values, width);
      cupola::segmented_reduce(where, all.offsets, all.offsets + all.count + 1, in,
                               in + static_cast<std::ptrdiff_t>(all.size), cupola::rows(out, width),
                               0);
    };
    const auto loop = [=](std::size_t first, std::size_t last, const float* values, float* out,
                          std::size_t segment, std::size_t) {
      float* const sums = out + segment * width;
      std::fill_n(sums, width, 0.0F);
      for (std::size_t row = first; row < last; ++row) {
        for (std::size_t i = 0; i < width; ++i) sums[i] += values[row * width + i];
      }
    };
    add_by_offset<float>(rows, std::to_string(width) + " floats", width, width, ours, loop);
  }
}

void all_tables(report& out) {
  out.describe(describe_cpu());
  memory arrays;
  const auto both = [&](const std::string& title, void (*add_rows)(table&), const char* peer,
                        const std::vector<run_lengths>& shapes,
                        const std::vector<std::size_t>& exponents) {
    for (const bool parallel : {false, true}) {
      if (!out.begin(title + (parallel ? ", par" : ", seq"), "ns/1000")) continue;
      table rows(out, arrays, parallel, peer, shapes, exponents);
      add_rows(rows);
      rows.sum_up();
    }
  };
  std::vector<run_lengths> uneven = all_run_lengths();
  uneven.push_back(power_law);
  std::vector<run_lengths> every = uneven;
  for (const run_lengths& lengths : exact_run_lengths()) every.push_back(lengths);

  both("reduce_by_key", sums_of_runs, "Thrust", all_run_lengths(), {3, 5, 6, 8});
  both("runs of one length", sums_of_runs, "Thrust", exact_run_lengths(), {3, 5, 6});
  both("custom operators", custom_operators, "Thrust", all_run_lengths(), {3, 5, 6});
  both("run_length_encode", run_lengths_of_keys, "Thrust", every, {3, 6, 7});
  both("scans", scans, "Thrust", every, {3, 6});
  both("segmented_reduce", sums_of_segments, "loop", every, {3, 6, 7});
  both("sum, minimum and maximum by columns", several_columns, "loop", every, {3, 6});
  both("rows", whole_rows, "loop", uneven, {6, 7});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
