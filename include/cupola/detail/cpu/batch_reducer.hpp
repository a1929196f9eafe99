#pragma once

// The inner loops of the reductions, for a column that has one value for each item.

#include <cupola/detail/cpu/batches.hpp>
#include <cupola/detail/cpu/fold.hpp>

#include <cstddef>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Whether to sum a batch by `reduce_by_pieces`, instead of group by group. A column that
/// `has_lanes` already sums a short group without a branch. For it, pieces are faster only on tiny
/// groups, which would leave most lanes unused.
inline bool suits_pieces(const uneven_batch& batch, bool has_lanes) {
  return (!has_lanes || batch.is_dense() || batch.has_many_up_to(2)) && batch.is_mostly_short();
}

/// Writes the results of one or more columns, given their `piece_sums`. Finding the pieces costs
/// more than summing them, so the columns share that.
template <class... Sums>
CUPOLA_INLINE void reduce_by_pieces(const uneven_batch batch, Sums&&... each) {
  cpu::without_branches(
      batch, [&](std::size_t i, std::size_t item) { (each.start(i, item), ...); },
      [&](std::size_t i, std::size_t first, auto size) { (each.step(i, first, size), ...); },
      [&](std::size_t i, std::size_t first, std::size_t last) {
        (each.rest(i, {first, last}), ...);
      });
  (each.finish(batch), ...);
}

/// Writes the results of a batch, in the way that suits the lengths of its groups.
template <class Column, class Output>
class batch_reducer {
  using sum_type = typename Column::sum_type;

 public:
  /// `first_group` is the index of the batch's first group. Items up to `limit` may be read.
  batch_reducer(Column& column, Output& out, std::size_t first_group, std::size_t limit)
      : column_(column), out_(out), first_group_(first_group), limit_(limit) {}

  CUPOLA_NOINLINE void reduce(const even_batch<>& batch) const {
    if (batch.length == 0) return out_.write_empty(column_, first_group_, batch.count);
    if constexpr (has_lanes && sizeof(sum_type) >= 4) {
      // These groups have at most 12 items, so the usual width would mask off most of its loads.
      if (batch.length > 4 && batch.length <= 12) return reduce_each<12>(batch);
    }
    constexpr std::size_t longest = is_number<sum_type> && !Column::counts ? 4 : 0;
    cpu::with_fixed_length<longest>(batch, [&](const auto& same) { reduce_each(same); });
  }

  CUPOLA_NOINLINE void reduce(const uneven_batch& batch) const {
    if constexpr (is_light<sum_type> && !Column::counts) {
      if (cpu::suits_pieces(batch, has_lanes)) {
        return cpu::reduce_by_pieces(batch, sums_for(batch));
      }
    }
    reduce_each(batch);
  }

  /// Sums and writes one group at a time.
  template <std::size_t Width = usual_width<sum_type>, class Batch>
  CUPOLA_INLINE void reduce_each(const Batch batch) const {
    const auto values = detail::advanced(column_.values, batch.first);
    const auto write = out_.writer(column_, first_group_);
    auto& op = column_.op;
    [[maybe_unused]] const std::size_t readable = limit_ - batch.first;
    for (std::size_t i = 0; i < batch.count; ++i) {
      const auto first = detail::advanced(values, batch[i]);
      const std::size_t size = batch[i + 1] - batch[i];
      if constexpr (has_fixed_length<Batch>) {
        write(i, cpu::fold_in_order<sum_type>(first, size, op));
      } else if (may_be_empty && size == 0) {
        out_.write_empty(column_, first_group_ + i, 1);
      } else {
        write(i, cpu::fold<sum_type, Width>(first, size, readable - batch[i], op));
      }
    }
  }

  /// The sum so far of each group of a batch.
  class piece_sums {
   public:
    CUPOLA_INLINE piece_sums(const batch_reducer& reducer, const uneven_batch& batch)
        : reducer_(reducer),
          values_(detail::advanced(reducer.column_.values, batch.first)),
          op_(reducer.column_.op),
          readable_(reducer.limit_ - batch.first) {
      // Unless the groups are tiny, the steps jump too far for the CPU's prefetcher.
      const range items{batch[0], batch[batch.count]};
      if (items.size() > 4 * batch.count) cpu::prefetch(values_, items);
    }

    CUPOLA_INLINE void start(std::size_t i, std::size_t item) {
      sums_[i] = cpu::sum_at<sum_type>(values_, item);
    }

    CUPOLA_INLINE void step(std::size_t i, std::size_t first, std::size_t size) {
      cpu::extend(sums_[i], op_,
                  cpu::fold_in_order<sum_type>(detail::advanced(values_, first), size, op_));
    }

    CUPOLA_INLINE void rest(std::size_t i, range items) {
      cpu::extend(sums_[i], op_,
                  cpu::fold<sum_type>(detail::advanced(values_, items.first), items.size(),
                                      readable_ - items.first, op_));
    }

    CUPOLA_INLINE void finish(const uneven_batch& batch) { reducer_.write_all(batch, sums_); }

   private:
    const batch_reducer& reducer_;
    typename Column::values_type values_;
    typename Column::op_type& op_;
    std::size_t readable_;
    sum_type sums_[uneven_batch::capacity];
  };

  CUPOLA_INLINE piece_sums sums_for(const uneven_batch& batch) const { return {*this, batch}; }

 private:
  static constexpr bool has_lanes =
      is_plain_selection<typename Column::op_type> || column_adds_in_lanes<Column>;

  /// Only algorithms with an `init` or `from_output` can have empty groups.
  static constexpr bool may_be_empty = Column::has_init || Column::reads_output;

  /// Empty groups are listed apart from the others, since a branch on each would be mispredicted.
  CUPOLA_INLINE void write_all(const uneven_batch& batch, sum_type* sums) const {
    const auto write = out_.writer(column_, first_group_);
    if (may_be_empty && batch.has_empty) {
      group_numbers storage[2];
      group_list empty(storage[0]);
      group_list others(storage[1]);
      for (std::size_t i = 0; i < batch.count; ++i) {
        const bool is_empty = batch[i] == batch[i + 1];
        empty.add_if(is_empty, i);
        others.add_if(!is_empty, i);
      }
      for (const std::size_t i : empty) out_.write_empty(column_, first_group_ + i, 1);
      for (const std::size_t i : others) write(i, sums[i]);
    } else {
      for (std::size_t i = 0; i < batch.count; ++i) write(i, sums[i]);
    }
  }

  Column& column_;
  Output& out_;
  std::size_t first_group_;
  std::size_t limit_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
