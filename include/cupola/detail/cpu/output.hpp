#pragma once

// Where a chunk's results go.

#include <cupola/detail/common/column.hpp>

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Whether a column's output is a proxy. Its elements may then share a word, as those of a
/// `std::vector<bool>` do, so only one thread may write them.
template <class Column>
inline constexpr bool writes_to_proxy =
    !std::is_lvalue_reference_v<decltype(*std::declval<typename Column::out_type&>())>;

/// A column without an operator or an `init`, whose results are written as they are.
template <class T, class Values, class Out>
column<T, Values, Out, no_init, no_init> plain_column(const Values& values, const Out& out) {
  return {values, out, {}, {}, {}};
}

/// Writes results straight to the output. `Shared` says that other threads are writing too.
template <class Column, bool Shared, bool HoldsBack = Shared && writes_to_proxy<Column>>
struct output {
  /// Returns `write(i, sum)`, which writes a result to element `first + i`. It holds a copy of the
  /// iterator, or the compiler would have to reload that after each write.
  template <class Target, class Index>
  static auto writer(Target& target, Index first) {
    using view = column<typename Target::sum_type, no_values, typename Target::out_type,
                        typename Target::op_type&, typename Target::init_type>;
    return [local = view{{}, detail::advanced(target.out, first), target.op, target.init, {}}](
               std::size_t i, auto&& sum) {
      detail::write_result(local, i, static_cast<decltype(sum)>(sum));
    };
  }

  template <class Target, class Index>
  static void write_empty(const Target& target, Index first, std::size_t count) {
    if constexpr (Column::has_init) {
      const auto out = detail::advanced(target.out, first);
      const auto init = target.init;
      for (std::size_t i = 0; i < count; ++i) detail::write(detail::advanced(out, i), init);
    }
  }

  static void flush(Column& /*target*/) {}
  static std::size_t heap_bytes() { return 0; }

 private:
  using no_values = const char*;
};

/// Buffers the results for a proxy, until the calling thread writes them by `flush`.
template <class Column, bool Shared>
class output<Column, Shared, true> {
 public:
  template <class Target, class Index>
  auto writer(Target& /*target*/, Index first) {
    return [this, first](std::size_t i, auto&& sum) {
      held_.emplace_back(static_cast<std::size_t>(first) + i, static_cast<decltype(sum)>(sum));
    };
  }

  template <class Target, class Index>
  void write_empty(const Target& /*target*/, Index first, std::size_t count) {
    for (std::size_t i = 0; Column::has_init && i < count; ++i) {
      held_.emplace_back(static_cast<std::size_t>(first) + i, std::nullopt);
    }
  }

  void flush(Column& target) {
    for (auto& [at, sum] : held_) {
      if (sum) {
        detail::write_result(target, at, std::move(*sum));
      } else {
        detail::write_empty(target, at);
      }
    }
  }

  std::size_t heap_bytes() const { return held_.capacity() * sizeof(result); }

 private:
  using result = std::pair<std::size_t, std::optional<typename Column::sum_type>>;

  std::vector<result> held_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
