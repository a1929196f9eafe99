#pragma once

// How the CPU divides reduce_by_index. The items are cut into slices, each with its own table, and
// a bin's result joins its sums in the order of the slices. If the tables are large, there may be
// fewer slices than threads. Several threads then read each slice, and each adds only the items
// that fall in its share of the bins.
//
// The slices affect how sums are rounded, and the shares do not. So unless the sums are exact, the
// number of slices does not depend on the number of threads.

#include <cupola/detail/cpu/private_tables.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Whether a column's results are the same however the operations are associated.
template <class Column, class Sum = typename Column::sum_type>
inline constexpr bool is_exact =
    is_integer<Sum> || (is_number<Sum> && is_extremum<typename Column::op_type>);

struct index_plan {
  std::size_t bin_bytes = 0;  ///< in a private table, over all columns
  std::size_t slices = 1;
  std::size_t shares = 1;

  template <class Groups, class... Column>
  index_plan(const Groups& groups, const tuple<Column...>& columns, std::size_t threads) {
    detail::for_each(columns, [&](const auto& column) {
      bin_bytes += sizeof(typename private_tables<std::decay_t<decltype(column)>>::cell) *
                   cpu::width_of(column);
    });
    // A table must get enough items to be worth clearing and joining. The bar is higher for inexact
    // sums, where `seq` has to use the same slices and gains nothing from them.
    constexpr bool exact = (is_exact<Column> && ...);
    const std::size_t table_bytes = groups.bins * bin_bytes;
    const std::size_t work = groups.size * bin_bytes;
    const std::size_t least_work = (exact ? 4 : 64) * table_bytes + 16 * 1024;
    const std::size_t most = !exact ? 64 : threads > 1 ? 4 * threads : 1;
    const auto can_have = [&](std::size_t count) {
      return count <= most && count * least_work <= work && count * table_bytes <= table_budget;
    };
    while (can_have(2 * slices)) slices *= 2;
    // Short enough slices keep a 32-bit count from overflowing, and bound the error of a `double`.
    while (groups.size / slices >= std::size_t{1} << 31) slices *= 2;
    // Each thread that shares a slice reads all its indices, so sharing pays only for a long job.
    if (work >= 1024 * 1024 && groups.bins > 1) {
      shares = (std::max)(threads / slices, std::size_t{1});
    }
  }

  /// The most bytes for all the tables. More would not stay in the cache, and `new` would map fresh
  /// pages for them on each call.
  static constexpr std::size_t table_budget = 16 * 1024 * 1024;
};

/// The bins that one thread owns. They come in blocks of whole cache lines, to avoid false sharing.
/// A hash assigns the blocks to threads, so that a busy range of bins is spread over them all.
class bin_share {
 public:
  /// The first two bins lie at `first` and `second`.
  template <class Cell>
  bin_share(std::size_t share, std::size_t shares, const Cell* first, const Cell* second) {
    const range hashes = cpu::part_of(std::size_t{1} << 32, share, shares);
    least_ = static_cast<std::uint32_t>(hashes.first);
    span_ = static_cast<std::uint32_t>(hashes.size() - 1);
    const std::size_t bytes = sizeof(Cell) * (second > first ? std::size_t(second - first) : 1);
    std::uint32_t block = 1;
    while (block * bytes < 256) block *= 2;
    block_mask_ = ~(block - 1);
    phase_ = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(first) / bytes);
    factor_ = 0x9e3779b9U / block | 1;  // the golden ratio spreads neighbouring blocks evenly
  }

  bool has(std::size_t bin) const {
    return ((static_cast<std::uint32_t>(bin) + phase_) & block_mask_) * factor_ - least_ <= span_;
  }

 private:
  std::uint32_t phase_;  // added to a bin, so that blocks begin at aligned addresses
  std::uint32_t block_mask_;
  std::uint32_t factor_;
  std::uint32_t least_;  // this thread has the hashes from `least_` to `least_ + span_`
  std::uint32_t span_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
