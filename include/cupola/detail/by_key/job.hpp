#pragma once

// A chunk that is reduced out of turn, so that its heads must be counted before it can be placed.

#include <cupola/detail/by_key/cpu.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// A chunk's share of an output. Elements behind a proxy may share a word, as those of a
/// `std::vector<bool>` do, so they are held back until its turn to join.
template <class T, class Output>
class output_share {
 public:
  auto begin([[maybe_unused]] Output place) {
    if constexpr (std::is_lvalue_reference_v<decltype(*place)>) {
      return place;
    } else {
      return std::back_inserter(held_);
    }
  }

  void flush(Output place) {
    for (std::size_t i = 0; i < held_.size(); ++i) {
      by_key::write(advanced(place, i), T(std::move(held_[i])));
    }
  }

 private:
  std::vector<T> held_;
};

/// A chunk on its way through the steps. Those that call `op` exist once, since a compiler may fuse
/// its multiply-adds differently in each copy, and which copy ran would depend on the threads.
template <class Sum, class Arguments>
class job {
 public:
  job(const Arguments& all, std::size_t first) : first_(first) {
    head_finder heads_at(all);
    for (std::size_t at = first; at < (std::min)(first + chunk_size, all.size); at += block_size) {
      heads_ += count(block(at) = heads_at(at));
    }
  }

  /// Takes its places in the outputs, after the `runs` so far.
  void place(std::size_t& runs) { runs_before_ = std::exchange(runs, runs + heads_); }

  CUPOLA_NOINLINE void reduce(const Arguments& all) {
    ends_ = chunk<Sum, Arguments>(all, first_)
                .reduce([this](std::size_t at) { return block(at); },
                        keys_.begin(advanced(all.keys_out, runs_before_)),
                        sums_.begin(advanced(all.values_out, runs_before_)));
  }

  CUPOLA_NOINLINE void join(const Arguments& all, std::optional<Sum>& open) {
    const auto values_out = advanced(all.values_out, runs_before_);
    keys_.flush(advanced(all.keys_out, runs_before_));
    sums_.flush(values_out);
    if (open) {
      ends_.value().join(*open, all.op, values_out);
    } else {
      open = std::move(ends_.value().tail);
    }
  }

 private:
  block_heads& block(std::size_t at) { return blocks_[at % chunk_size / block_size]; }

  std::size_t first_;
  std::size_t heads_ = 0;
  std::size_t runs_before_ = 0;
  std::array<block_heads, chunk_size / block_size> blocks_;
  output_share<value_t<typename Arguments::keys_type>, typename Arguments::keys_out_type> keys_;
  output_share<Sum, typename Arguments::values_out_type> sums_;
  std::optional<loose_ends<Sum>> ends_;
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
