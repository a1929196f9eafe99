#pragma once

#include <cupola/detail/runtime/attributes.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/detail/runtime/ordinal_iterator.hpp>
#include <cupola/error.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace cupola {
inline namespace CUPOLA_ABI {

/// A GPU's architecture, such as `{9, 0}`. Newer ones compare greater.
struct compute_capability {
  int major;
  int minor;

  using self = compute_capability;
  friend constexpr bool operator<(self a, self b) noexcept {
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
  }
  friend constexpr bool operator>(self a, self b) noexcept { return b < a; }
  friend constexpr bool operator<=(self a, self b) noexcept { return !(b < a); }
  friend constexpr bool operator>=(self a, self b) noexcept { return !(a < b); }
  friend constexpr bool operator!=(self a, self b) noexcept { return a < b || b < a; }
  friend constexpr bool operator==(self a, self b) noexcept { return !(a != b); }
};

class peer_range;

/// The ordinal of a GPU. Of its queries, only `free_memory` creates a context.
class device {
 public:
  using attrs = detail::attribute_table;

  /// The `bool`, enum or integer that an attribute is.
  template <cudaDeviceAttr Attribute>
  using attr_result_t = decltype(attrs::type_of(detail::attribute_tag<Attribute>{}));

  constexpr explicit device(int ordinal) noexcept : ordinal_(ordinal) {}

  /// The calling thread's current device.
  [[nodiscard]] CUPOLA_HIDDEN static device current() {
    int ordinal = 0;
    cupola::check(cudaGetDevice(&ordinal), "cudaGetDevice");
    return device(ordinal);
  }

  [[nodiscard]] constexpr int get() const noexcept { return ordinal_; }

  template <cudaDeviceAttr Attribute>
  [[nodiscard]] CUPOLA_HIDDEN auto attr(detail::attribute_tag<Attribute> /*which*/ = {}) const {
    int value = 0;
    cupola::check(cudaDeviceGetAttribute(&value, Attribute, ordinal_), "cudaDeviceGetAttribute");
    return static_cast<attr_result_t<Attribute>>(value);
  }

  [[nodiscard]] CUPOLA_HIDDEN std::string name() const { return properties().name; }
  [[nodiscard]] CUPOLA_HIDDEN cudaUUID_t uuid() const { return properties().uuid; }

  /// Such as "0000:3B:00.0".
  [[nodiscard]] CUPOLA_HIDDEN std::string pci_bus_id() const {
    char id[32] = {};
    cupola::check(cudaDeviceGetPCIBusId(id, sizeof id, ordinal_), "cudaDeviceGetPCIBusId");
    return id;
  }

  [[nodiscard]] CUPOLA_HIDDEN cupola::compute_capability compute_capability() const {
    return {attr(attrs::compute_capability_major), attr(attrs::compute_capability_minor)};
  }

  /// In bytes.
  [[nodiscard]] CUPOLA_HIDDEN std::size_t total_memory() const {
    return properties().totalGlobalMem;
  }
  [[nodiscard]] CUPOLA_HIDDEN inline std::size_t free_memory() const;

  /// Whether kernels on this device can be given access to the memory of `peer`.
  [[nodiscard]] CUPOLA_HIDDEN bool can_access(device peer) const {
    int can = 0;
    cupola::check(cudaDeviceCanAccessPeer(&can, ordinal_, peer.ordinal_),
                  "cudaDeviceCanAccessPeer");
    return can != 0 || peer == *this;
  }

  /// The other devices that this one can access, in order.
  [[nodiscard]] CUPOLA_HIDDEN inline peer_range peers() const;

  friend constexpr bool operator==(device a, device b) noexcept { return a.get() == b.get(); }
  friend constexpr bool operator!=(device a, device b) noexcept { return a.get() != b.get(); }
  friend constexpr bool operator<(device a, device b) noexcept { return a.get() < b.get(); }
  friend constexpr bool operator>(device a, device b) noexcept { return a.get() > b.get(); }
  friend constexpr bool operator<=(device a, device b) noexcept { return a.get() <= b.get(); }
  friend constexpr bool operator>=(device a, device b) noexcept { return a.get() >= b.get(); }

 private:
  CUPOLA_HIDDEN cudaDeviceProp properties() const {
    cudaDeviceProp all{};
    cupola::check(cudaGetDeviceProperties(&all, ordinal_), "cudaGetDeviceProperties");
    return all;
  }

  int ordinal_;
};

namespace detail {

template <cudaDeviceAttr Attribute, class T>
T attribute<Attribute, T>::operator()(device of) const {
  return of.attr<Attribute>();
}

/// The thread's current context if that is on `target`, or else the primary context of `target`.
CUPOLA_HIDDEN inline context context_on(device target) {
  const context current = current_context();
  const bool is_there = current != nullptr && device::current() == target;
  return is_there ? current : primary_context(target.get());
}

}  // namespace detail

/// Makes a device current for a scope. Afterwards the thread has the same context as before, or
/// none if it had none.
class device_guard {
 public:
  [[nodiscard]] CUPOLA_HIDDEN explicit device_guard(device target)
      : guard_(detail::context_on(target), true) {}
  CUPOLA_HIDDEN ~device_guard() = default;

 private:
  detail::context_guard guard_;
};

inline std::size_t device::free_memory() const {
  const device_guard here(*this);
  std::size_t available = 0;
  std::size_t total = 0;
  cupola::check(cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
  return available;
}

/// The type of `devices`.
class device_range {
 public:
  using value_type = device;
  using size_type = std::size_t;
  using iterator = detail::ordinal_iterator<device>;
  using const_iterator = iterator;

  /// Why the range is empty: there is no driver, only a stub library, or no GPU. It is
  /// `cudaSuccess` if the range is not empty.
  [[nodiscard]] CUPOLA_HIDDEN cudaError_t status() const { return count().status; }

  [[nodiscard]] CUPOLA_HIDDEN size_type size() const {
    return static_cast<size_type>(count().devices);
  }
  [[nodiscard]] CUPOLA_HIDDEN bool empty() const { return size() == 0; }

  [[nodiscard]] constexpr iterator begin() const noexcept { return iterator(0); }
  [[nodiscard]] CUPOLA_HIDDEN iterator end() const { return iterator(count().devices); }

  [[nodiscard]] constexpr device operator[](size_type index) const noexcept {
    return device(static_cast<int>(index));
  }

  /// Throws `std::out_of_range` if there is no such device.
  [[nodiscard]] CUPOLA_HIDDEN device at(size_type index) const {
    if (index < size()) return (*this)[index];
    throw std::out_of_range("cupola::devices.at(" + std::to_string(index) + "): " +
                            (empty() ? cudaGetErrorString(status())
                                     : "the last device is " + std::to_string(size() - 1)));
  }

 private:
  struct count_or_error {
    int devices;
    cudaError_t status;
  };

  CUPOLA_HIDDEN static count_or_error count() {
    int found = 0;
    const cudaError_t status = cudaGetDeviceCount(&found);
    if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary ||
        status == cudaErrorNoDevice) {
      detail::forget(status);
      return {0, status};
    }
    cupola::check(status, "cudaGetDeviceCount");
    return {found, status};
  }
};

/// The GPUs that this process can see. It queries the runtime on each use, and not at start-up.
inline constexpr device_range devices{};

/// What `device::peers` returns: a random-access range, whose iterators may outlive it.
class peer_range {
 public:
  using value_type = device;
  using size_type = std::size_t;
  using iterator = detail::ordinal_iterator<device>;
  using const_iterator = iterator;

  [[nodiscard]] size_type size() const noexcept { return static_cast<size_type>(size_); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] iterator begin() const noexcept { return iterator(0, skipped_); }
  [[nodiscard]] iterator end() const noexcept { return begin() + size_; }
  [[nodiscard]] device operator[](size_type index) const noexcept {
    return begin()[static_cast<int>(index)];
  }

 private:
  friend class device;

  int size_ = 0;
  unsigned long long skipped_ = 0;  // a bit for each device that is not a peer
};

inline peer_range device::peers() const {
  peer_range found;
  for (const device other : devices) {
    if (other != *this && can_access(other)) {
      ++found.size_;
    } else if (other.get() < 64) {
      found.skipped_ |= 1ULL << other.get();
    } else {
      throw cuda_error(cudaErrorNotSupported, "cupola::device::peers", "more than 64 devices");
    }
  }
  return found;
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
