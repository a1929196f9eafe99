#pragma once

// The CPU back ends cut the input into chunks, reduce the runs inside each, and join its ends to
// its neighbours'. `seq` does one chunk after another and `par` overlaps them, so both group the
// values alike.

#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/by_key/fold.hpp>
#include <cupola/detail/by_key/heads.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <type_traits>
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

/// What a chunk leaves to be joined.
template <class Sum>
struct loose_ends {
  Sum tail;                 ///< the sum from its last head on, or of all of it if it has none
  std::size_t runs;         ///< that begin in it
  std::optional<Sum> lead;  ///< the sum of any items before its first head

  /// Extends `open`, the sum of the run that reaches the chunk. If that run ends there it goes just
  /// before `values_out`, and `open` becomes the next one.
  template <class Op, class ValuesOut>
  void join(Sum& open, Op op, ValuesOut values_out) {
    if (runs == 0) return extend(open, op, std::move(tail));
    if (lead) extend(open, op, std::move(*lead));
    by_key::write(values_out - 1, std::exchange(open, std::move(tail)));
  }
};

template <class Sum, class Arguments>
class chunk {
 public:
  chunk(const Arguments& all, std::size_t first)
      : all_(all), first_(first), last_((std::min)(first + chunk_size, all.size)) {}

  /// Writes the keys of the runs that begin here, and the sums of all but the last, which may go
  /// on. `heads_at` is asked for each block in turn.
  template <class HeadsAt, class KeysOut, class ValuesOut>
  loose_ends<Sum> reduce(HeadsAt heads_at, KeysOut keys_out, ValuesOut values_out) {
    std::optional<Sum> lead;
    std::size_t open = first_;  // the first item that is not summed yet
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

    std::size_t runs = 0;
    block_heads next = heads_at(first_);
    for (std::size_t at = first_, last = last_; at < last; at += block_size) {
      // A block ahead, so that the branches below need not wait for it.
      const block_heads bits =
          std::exchange(next, at + block_size < last ? heads_at(at + block_size) : 0);
      if (bits == 0) continue;
      const std::size_t head = at + CUPOLA_LOWEST_BIT(bits);
      if (runs != 0) {
        end_run(sum_of(open, head));
      } else if (head != first_) {
        lead = sum_of(open, head);
      }

      // From the block's first head to its last, in the way that suits them.
      const std::size_t heads = count(bits);
      runs += heads;
      const unsigned length = common_length(bits, heads);
      if (length == 1) {  // as a constant, so that the loop becomes a copy
        reduce_regular(head, heads, std::integral_constant<unsigned, 1>{}, begin_run, end_run);
      } else if (length != 0) {
        reduce_regular(head, heads, length, begin_run, end_run);
      } else if (fits_dense && heads >= dense) {
        if constexpr (fits_dense) reduce_dense(at, bits, begin_run, end_run);
      } else {
        begin_run(head);
        for (block_heads left = bits & (bits - 1); left != 0; left &= left - 1) {
          end_run(sum_of(open, at + CUPOLA_LOWEST_BIT(left)));
          begin_run(at + CUPOLA_LOWEST_BIT(left));
        }
      }
    }
    return {sum_of(open, last_), runs, std::move(lead)};
  }

 private:
  /// From this many heads a block, going run by run mispredicts more than the other way costs.
  static constexpr std::size_t dense = 9;
  static constexpr bool fits_dense = std::is_trivially_default_constructible_v<Sum> &&
                                     std::is_trivially_copyable_v<Sum> && sizeof(Sum) <= 16;

  Sum sum_of(std::size_t first, std::size_t last) {
    return fold<Sum>(all_.values, first, last, all_.size, all_.op);
  }

  // The next two are inlined, or the variables of `reduce` would have to leave their registers.

  /// Where all runs have one length, a plain loop mispredicts nothing.
  template <class Length, class BeginRun, class EndRun>
  CUPOLA_INLINE void reduce_regular(std::size_t head, std::size_t heads, Length length,
                                    BeginRun begin_run, EndRun end_run) {
    auto item = advanced(all_.values, head);
    for (; heads > 1; --heads, head += length, ++item) {
      begin_run(head);
      Sum sum = as_sum<Sum>(item);
      for (unsigned i = 1; i < length; ++i) extend(sum, all_.op, as_sum<Sum>(++item));
      end_run(std::move(sum));
    }
    begin_run(head);
  }

  /// No branch on a run's length: first every head starts a sum, then every other item joins one.
  template <class BeginRun, class EndRun>
  CUPOLA_INLINE void reduce_dense(std::size_t at, std::uint64_t bits, BeginRun begin_run,
                                  EndRun end_run) {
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
};

/// Returns the number of runs, of an input that is not empty. Finding the heads as they are needed
/// lets memory work while the sums are made.
template <class Sum, class Arguments>
std::size_t reduce_in_sequence(const Arguments& all) {
  std::size_t runs = 0;
  const auto reduce = [&](std::size_t first) {
    return chunk<Sum, Arguments>(all, first)
        .reduce(head_finder(all), advanced(all.keys_out, runs), advanced(all.values_out, runs));
  };
  loose_ends<Sum> leading = reduce(0);
  Sum open = std::move(leading.tail);
  runs = leading.runs;
  for (std::size_t first = chunk_size; first < all.size; first += chunk_size) {
    loose_ends<Sum> next = reduce(first);
    next.join(open, all.op, advanced(all.values_out, runs));
    runs += next.runs;
  }
  by_key::write(advanced(all.values_out, runs - 1), std::move(open));
  return runs;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
