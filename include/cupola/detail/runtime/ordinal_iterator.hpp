#pragma once

#include <cupola/version.hpp>

#include <cstddef>
#include <string>  // for the iterator tags, at a fraction of the compile time of <iterator>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// A random-access iterator over `T(0)`, `T(1)` and so on. It skips `T(i)` if bit `i` of `skipped`
/// is set.
template <class T>
class ordinal_iterator {
  using self = ordinal_iterator;

 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = T;
  using difference_type = std::ptrdiff_t;
  using reference = T;

  /// Holds a copy of the value, since `std::reverse_iterator` calls `->` on a temporary.
  struct pointer {
    T value;
    constexpr const T* operator->() const noexcept { return &value; }
  };

  constexpr ordinal_iterator() noexcept = default;
  constexpr explicit ordinal_iterator(difference_type at, unsigned long long skipped = 0) noexcept
      : at_(at), skipped_(skipped) {}

  constexpr T operator*() const noexcept {
    int ordinal = static_cast<int>(at_);
    unsigned long long rest = skipped_;
    for (int bit = 0; rest != 0 && bit <= ordinal; ++bit, rest >>= 1) {
      ordinal += static_cast<int>(rest & 1);
    }
    return T(ordinal);
  }

  constexpr pointer operator->() const noexcept { return {**this}; }
  constexpr T operator[](difference_type n) const noexcept { return *(*this + n); }

  constexpr self& operator+=(difference_type n) noexcept { return at_ += n, *this; }
  constexpr self& operator-=(difference_type n) noexcept { return *this += -n; }
  constexpr self& operator++() noexcept { return *this += 1; }
  constexpr self& operator--() noexcept { return *this -= 1; }
  constexpr self operator++(int) noexcept { return self(at_++, skipped_); }
  constexpr self operator--(int) noexcept { return self(at_--, skipped_); }

  friend constexpr self operator+(self a, difference_type n) noexcept { return a += n; }
  friend constexpr self operator+(difference_type n, self a) noexcept { return a + n; }
  friend constexpr self operator-(self a, difference_type n) noexcept { return a + -n; }
  friend constexpr difference_type operator-(self a, self b) noexcept { return a.at_ - b.at_; }

  friend constexpr bool operator==(self a, self b) noexcept { return a.at_ == b.at_; }
  friend constexpr bool operator!=(self a, self b) noexcept { return a.at_ != b.at_; }
  friend constexpr bool operator<(self a, self b) noexcept { return a.at_ < b.at_; }
  friend constexpr bool operator>(self a, self b) noexcept { return a.at_ > b.at_; }
  friend constexpr bool operator<=(self a, self b) noexcept { return a.at_ <= b.at_; }
  friend constexpr bool operator>=(self a, self b) noexcept { return a.at_ >= b.at_; }

 private:
  difference_type at_ = 0;
  unsigned long long skipped_ = 0;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
