#pragma once

// The CPU back ends cut the input into chunks, and take each through three steps: find its heads,
// reduce the runs inside it, and join its ends to its neighbours'. `seq` does one chunk after
// another and `par` overlaps them, so both give the same bits.

#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/by_key/fold.hpp>
#include <cupola/detail/by_key/heads.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// Large enough to hide the cost of joining it, and small enough to share out 100,000 items.
inline constexpr std::size_t chunk_size = 8 * 1024;

template <class Output, class T>
void write(Output out, T&& value) {
  *out = static_cast<written_t<T, Output>>(value);
}

template <class Sum, class Arguments>
class chunk {
 public:
  /// Finds the heads of the chunk that starts at item `first`.
  chunk(const Arguments& all, std::size_t first)
      : all_(all), first_(first), last_((std::min)(first + chunk_size, all.size)) {
    bool in_a_long_run = false;
    for (std::size_t at = first_; at < last_; at += block_size) {
      prefetch_values(at);
      const bool skips = in_a_long_run &&
                         surely_continues<typename Arguments::equal_type>(all_.keys, at, all_.size);
      const block_heads block = skips ? 0 : find_heads(all_.keys, at, all_.size, all_.equal);
      blocks_[(at - first_) / block_size] = block;
      heads_ += count(block);
      in_a_long_run = block == 0;
    }
  }

  /// The number of runs that begin here.
  std::size_t heads() const { return heads_; }

  /// Writes the keys of those runs, and the sums of all but the last, which may go on.
  template <class KeysOut, class ValuesOut>
  void reduce(KeysOut keys_out, ValuesOut values_out) {
    std::size_t open = last_;  // the head of the run that is not summed yet
    const auto begin_run = [&](std::size_t head) {
      by_key::write(keys_out, static_cast<const value_t<typename Arguments::keys_type>&>(
                                  *advanced(all_.keys, head)));
      ++keys_out;
      open = head;
    };
    const auto end_run = [&](Sum sum) {
      by_key::write(values_out, std::move(sum));
      ++values_out;
    };

    const auto end_run_at = [&](std::size_t head) {
      if (open != last_) {
        end_run(sum_of(open, head));
      } else if (head != first_) {
        lead_ = sum_of(first_, head);
      }
    };

    for (std::size_t at = first_; at < last_; at += block_size) {
      block_heads bits = blocks_[(at - first_) / block_size];
      if constexpr (std::is_trivial_v<Sum> && sizeof(Sum) <= 16) {
        if (bits != 0 && count(bits) >= dense) {
          end_run_at(at + CUPOLA_LOWEST_BIT(bits));
          reduce_dense(at, bits, begin_run, end_run);
          continue;
        }
      }
      for (; bits != 0; bits &= bits - 1) {
        end_run_at(at + CUPOLA_LOWEST_BIT(bits));
        begin_run(at + CUPOLA_LOWEST_BIT(bits));
      }
    }
    (heads_ != 0 ? tail_ : lead_) = sum_of(heads_ != 0 ? open : first_, last_);
  }

  /// The sum from the last head on. The first chunk always has one.
  Sum take_tail() { return std::move(tail_).value(); }

  /// For the later chunks: extends `open`, the sum of the run that reaches this one. If that run
  /// ends here it goes just before `values_out`, and `open` becomes the next one.
  template <class ValuesOut>
  void join(Sum& open, ValuesOut values_out) {
    if (lead_) extend(open, all_.op, std::move(*lead_));
    if (heads_ != 0) by_key::write(values_out - 1, std::exchange(open, take_tail()));
  }

 private:
  /// From this many heads a block, going run by run mispredicts more than the other way costs.
  static constexpr std::size_t dense = 9;

  // Memory delivers two streams at once faster than one after the other.
  void prefetch_values([[maybe_unused]] std::size_t at) const {
    if constexpr (std::is_pointer_v<typename Arguments::values_type> && sizeof(*all_.values) <= 8) {
      constexpr std::size_t per_line = 64 / sizeof(*all_.values);
      if (last_ - at < block_size) return;
      for (std::size_t i = 0; i < block_size; i += per_line) CUPOLA_PREFETCH(all_.values + at + i);
    }
  }

  Sum sum_of(std::size_t first, std::size_t last) {
    return fold<Sum>(all_.values, first, last, all_.size, all_.op);
  }

  /// Takes a block from its first head to its last with no branch on a run's length: first every
  /// head starts a sum, then every other item joins its own.
  template <class BeginRun, class EndRun>
  void reduce_dense(std::size_t at, std::uint64_t bits, BeginRun begin_run, EndRun end_run) {
    const auto values = advanced(all_.values, at);
    const unsigned first = CUPOLA_LOWEST_BIT(bits);
    Sum sums[block_size];
    std::size_t runs = 0;
    unsigned head = 0;
    for (std::uint64_t left = bits; left != 0; left &= left - 1) {
      head = CUPOLA_LOWEST_BIT(left);
      begin_run(at + head);
      sums[runs++] = as_sum<Sum>(advanced(values, head));
    }
    const std::uint64_t between = (std::uint64_t{1} << head) - (std::uint64_t{1} << first);
    std::size_t skipped = first + 1;  // an item's run is its place, less the items that began none
    for (std::uint64_t left = between & ~bits; left != 0; left &= left - 1) {
      const unsigned item = CUPOLA_LOWEST_BIT(left);
      extend(sums[item - skipped++], all_.op, as_sum<Sum>(advanced(values, item)));
    }
    for (std::size_t run = 0; run + 1 < runs; ++run) end_run(sums[run]);
  }

  Arguments all_;  // a copy, so that threads share no function object
  std::size_t first_;
  std::size_t last_;
  std::size_t heads_ = 0;
  std::array<block_heads, chunk_size / block_size> blocks_;
  std::optional<Sum> lead_;  // of the items before the first head
  std::optional<Sum> tail_;  // of the items from the last head on
};

/// Returns the number of runs, of an input that is not empty.
template <class Sum, class Arguments>
std::size_t reduce_in_sequence(const Arguments& all) {
  chunk<Sum, Arguments> leading(all, 0);
  leading.reduce(all.keys_out, all.values_out);
  std::size_t runs = leading.heads();
  Sum open = leading.take_tail();
  for (std::size_t first = chunk_size; first < all.size; first += chunk_size) {
    chunk<Sum, Arguments> next(all, first);
    next.reduce(advanced(all.keys_out, runs), advanced(all.values_out, runs));
    next.join(open, advanced(all.values_out, runs));
    runs += next.heads();
  }
  by_key::write(advanced(all.values_out, runs - 1), std::move(open));
  return runs;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
