#pragma once

#include <cupola/detail/common/errors.hpp>
#include <cupola/detail/common/iterators.hpp>

#include <cstddef>
#include <iterator>

namespace cupola {
inline namespace CUPOLA_ABI {

/// An iterator over the rows of a matrix, made by `rows`. `*it` is an iterator to a row's elements.
template <class Elements>
class row_iterator {
  using self = row_iterator;

 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Elements;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = Elements;

  row_iterator(Elements data, difference_type width, difference_type stride)
      : data_(data), width_(width), stride_(stride) {}

  [[nodiscard]] difference_type width() const { return width_; }
  [[nodiscard]] difference_type stride() const { return stride_; }

  Elements operator*() const { return detail::advanced(data_, row_ * stride_); }
  Elements operator[](difference_type n) const { return *(*this + n); }

  self& operator+=(difference_type n) { return row_ += n, *this; }
  self& operator-=(difference_type n) { return *this += -n; }
  self& operator++() { return *this += 1; }
  self& operator--() { return *this -= 1; }
  self operator++(int) { return (*this += 1) - 1; }
  self operator--(int) { return (*this -= 1) + 1; }

  friend self operator+(self a, difference_type n) { return a += n; }
  friend self operator+(difference_type n, self a) { return a += n; }
  friend self operator-(self a, difference_type n) { return a -= n; }

  /// The two may come from separate calls of `rows` on one matrix.
  friend difference_type operator-(const self& a, const self& b) {
    return a.row_ - b.row_ + (a.stride_ != 0 ? (a.data_ - b.data_) / a.stride_ : 0);
  }

  friend bool operator==(const self& a, const self& b) { return a - b == 0; }
  friend bool operator!=(const self& a, const self& b) { return a - b != 0; }
  friend bool operator<(const self& a, const self& b) { return a - b < 0; }
  friend bool operator>(const self& a, const self& b) { return a - b > 0; }
  friend bool operator<=(const self& a, const self& b) { return a - b <= 0; }
  friend bool operator>=(const self& a, const self& b) { return a - b >= 0; }

 private:
  Elements data_;
  difference_type width_;
  difference_type stride_;
  difference_type row_ = 0;
};

/// A matrix as the values or the output of a reduction, whose operator then acts on each element.
/// A row has `width` elements, and starts `stride` elements after the one before.
template <class Elements, class Width, class Stride>
[[nodiscard]] row_iterator<Elements> rows(Elements data, Width width, Stride stride) {
  if (static_cast<std::ptrdiff_t>(width) < 0) detail::refuse("rows", "the width is negative");
  return {data, static_cast<std::ptrdiff_t>(width), static_cast<std::ptrdiff_t>(stride)};
}

template <class Elements, class Width>
[[nodiscard]] row_iterator<Elements> rows(Elements data, Width width) {
  return cupola::rows(data, width, width);
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
