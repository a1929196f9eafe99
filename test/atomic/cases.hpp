#pragma once

// Single-threaded expectations, written once for the host and for every memory space of the device.
// Each case gets 16 aligned bytes to work on, and returns the line of its first wrong answer, or 0.

#include "atomic/foreign.hpp"

#include <cupola/atomic_ref.hpp>

#include <cuda/std/chrono>

#include <vector_types.h>

#include <chrono>
#include <cstdint>
#include <cstring>
#include <new>
#include <tuple>
#include <type_traits>

#define EXPECT(...) \
  if (!(__VA_ARGS__)) return __LINE__

namespace cases {

using cupola::atomic_ref;

template <class To, class From>
CUPOLA_HOST_DEVICE To reinterpret(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <class T>
CUPOLA_HOST_DEVICE T& emplace(void* memory, T value, int index = 0) {
  return *new (static_cast<void*>(static_cast<T*>(memory) + index)) T(value);
}

struct one_byte_of_four {
  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    auto* const bytes = static_cast<std::uint8_t*>(memory);
    for (int target = 0; target < 4; ++target) {
      for (int i = 0; i < 4; ++i) bytes[i] = static_cast<std::uint8_t>(0x11 * (i + 1));
      const atomic_ref<std::uint8_t> byte(bytes[target]);
      std::uint8_t expected = 0x99;
      EXPECT(!byte.compare_exchange_strong(expected, 0x77) && expected == 0x11 * (target + 1));
      EXPECT(byte.compare_exchange_strong(expected, 0x77));
      EXPECT(byte.exchange(0xee) == 0x77);
      for (int i = 0; i < 4; ++i) EXPECT(bytes[i] == (i == target ? 0xee : 0x11 * (i + 1)));
    }
    return 0;
  }
};

template <class T>
struct wraps_alone {
  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    constexpr int count = 16 / sizeof(T);
    const auto start = [](int i) { return static_cast<T>(i % 2 == 0 ? -1 : 0); };
    for (int target = 0; target < count; ++target) {
      for (int amount = -129; amount <= 129; amount += 43) {
        for (int i = 0; i < count; ++i) emplace(memory, start(i), i);
        auto* const all = static_cast<T*>(memory);
        const auto sum = static_cast<T>(start(target) + static_cast<T>(amount));
        EXPECT(atomic_ref<T>(all[target]).fetch_add(static_cast<T>(amount)) == start(target));
        for (int i = 0; i < count; ++i) EXPECT(all[i] == (i == target ? sum : start(i)));
        EXPECT(atomic_ref<T>(all[target]).fetch_sub(static_cast<T>(amount)) == sum);
        for (int i = 0; i < count; ++i) EXPECT(all[i] == start(i));
      }
    }
    return 0;
  }
};

template <class T>
struct integer_interface {
  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const atomic_ref<T> a(emplace(memory, T{5}, 1));
    EXPECT(++a == 6 && a++ == 6 && --a == 6 && a-- == 6 && a == 5);
    EXPECT((a += 7) == 12 && (a -= 2) == 10 && (a |= 5) == 15 && (a &= 6) == 6 && (a ^= 3) == 5);
    EXPECT((a = 9) == 9 && a.fetch_max(3) == 9 && a.fetch_min(3) == 9 && a.load() == 3);
    a.store_add(9), a.store_sub(2), a.store_or(5), a.store_and(6), a.store_xor(3);
    EXPECT(a == 5);
    a.store_max(7), a.store_min(6);
    EXPECT(a.fetch_update([](T v) { return v * 3; }) == 6 && a == 18);
    constexpr auto all_ones = static_cast<T>(-1);
    EXPECT(a.fetch_max(all_ones) == 18 && a == (std::is_signed<T>::value ? T{18} : all_ones));
    const atomic_ref<const T> reader = a;
    EXPECT(reader.load(cuda::memory_order_acquire) == a && reader.address() == a.address());
    EXPECT(atomic_ref<volatile T>(*a.address()).exchange(1) != 1 && a == 1);
    return 0;
  }
};

/// `Bits` is the unsigned type of the same size.
template <class T, class Bits>
struct float_interface {
  static CUPOLA_HOST_DEVICE T number(float x) { return static_cast<T>(x); }
  static CUPOLA_HOST_DEVICE bool same(T a, T b) {
    return reinterpret<Bits>(a) == reinterpret<Bits>(b);
  }
  static CUPOLA_HOST_DEVICE bool is_nan(T a) {
    return !(static_cast<float>(a) == static_cast<float>(a));
  }

  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const atomic_ref<T> a(emplace(memory, number(-1), 1));
    const T zero = number(0.0F);
    const T minus_zero = number(-0.0F);
    a.store_min(minus_zero);
    EXPECT(same(a, number(-1)));
    for (int i = 0; i < 256; ++i) a.fetch_max(number(static_cast<float>(i ^ 77)));
    EXPECT(same(a, number(255)) && same(a -= number(250), number(5)) &&
           same(a += number(1), number(6)));

    for (int turn = 0; turn < 2; ++turn) {
      const T first = turn == 0 ? zero : minus_zero;
      const T second = turn == 0 ? minus_zero : zero;
      EXPECT((a = first, a.fetch_min(second), same(a, minus_zero)));
      EXPECT((a = first, a.fetch_fmaximum(second), same(a, zero)));

      const T nan = reinterpret<T>(static_cast<Bits>(static_cast<Bits>(~Bits{0}) >> turn));
      const T one = number(turn == 0 ? 1.0F : -1.0F);
      EXPECT((a = nan, same(a.fetch_max(one), nan) && same(a, one)));
      EXPECT((a = nan, same(a.fetch_fminimum_num(one), nan) && same(a, one)));
      EXPECT((a = nan, a.fetch_min(nan), a.fetch_max(nan), is_nan(a)));
      EXPECT((a = one, a.store_fmaximum_num(nan), a.store_fminimum_num(nan), same(a, one)));
      EXPECT((a = one, a.store_fmaximum(nan), same(a, nan)));
      EXPECT((a = nan, a.store_fminimum(one), same(a, nan)));
      EXPECT((a = one, a.fetch_add(nan), a.fetch_add(one), is_nan(a)));
      T expected = a;
      EXPECT(a.compare_exchange_weak(expected, first));
      expected = second;
      EXPECT(!a.compare_exchange_strong(expected, one) && same(expected, first));
      a.wait(second);  // returns, as the bits differ
    }

    const auto subnormal = [](int units) { return reinterpret<T>(static_cast<Bits>(units)); };
    EXPECT((a = zero, a.fetch_add(subnormal(7)), a.store_add(subnormal(2)), same(a, subnormal(9))));
    EXPECT((a.fetch_add(zero), same(a.fetch_add(number(1)), subnormal(9)) && same(a, number(1))));
    EXPECT((a = minus_zero, a.fetch_sub(zero), same(a, minus_zero)));
    EXPECT((a.fetch_add(zero), same(a, zero)));
    return 0;
  }
};

/// Around the smallest operand that the native float add gets.
struct tiny_float_sums {
  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const atomic_ref<float> a(emplace(memory, 0.0F));
    EXPECT((a.fetch_add(1e-40F), reinterpret<int>(a.load()) == reinterpret<int>(1e-40F)));
    for (int exponent = 1; exponent < 40; ++exponent) {
      const auto operand = reinterpret<float>(exponent << 23);
      const float starts[] = {reinterpret<float>(0x7fffff), -reinterpret<float>(0x7fffff),
                              -reinterpret<float>((exponent << 23) + 1)};
      for (const float start : starts) {
        const auto sum = static_cast<float>(static_cast<double>(start) + operand);
        EXPECT(
            (a = start, a.fetch_add(operand), reinterpret<int>(a.load()) == reinterpret<int>(sum)));
      }
    }
    return 0;
  }
};

/// `Bits` is the unsigned type as large as an element.
template <class T, class Bits>
struct packed_interface {
  using element = decltype(T::x);

  static CUPOLA_HOST_DEVICE T pair(float x, float y) {
    return {static_cast<element>(x), static_cast<element>(y)};
  }
  static CUPOLA_HOST_DEVICE bool same(const T& a, const T& b) {
    return reinterpret<Bits>(a.x) == reinterpret<Bits>(b.x) &&
           reinterpret<Bits>(a.y) == reinterpret<Bits>(b.y);
  }

  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const atomic_ref<T> a(emplace(memory, pair(1, 2), 1));
    EXPECT(same(a.fetch_add(pair(3, -5)), pair(1, 2)) && same(a -= pair(1, -1), pair(3, -2)));
    T expected = pair(3, 2);
    EXPECT(!a.compare_exchange_strong(expected, pair(0, 0)) && same(expected, pair(3, -2)));
    EXPECT(same(a.exchange(pair(1, 0)), expected));
    const auto subnormal = reinterpret<element>(Bits{3});
    a.store_add({static_cast<element>(1.0F), subnormal});
    EXPECT(same(a, {static_cast<element>(2.0F), subnormal}));
    return 0;
  }
};

/// `One` and `Three` are the bits of those numbers in the format that `T` should be taken for.
template <class T, std::uint16_t One, std::uint16_t Three>
struct foreign_float {
  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const atomic_ref<T> a(emplace(memory, T{0x4000}, 1));  // 2 in either format
    EXPECT((a += T{One}).bits == Three);
    EXPECT(a.fetch_fmaximum(T{0x8000 | One}).bits == Three && a.load().bits == Three);
    return 0;
  }
};

struct other_types {
  enum class colour : std::uint8_t { red, green };
  struct no_default {
    CUPOLA_HOST_DEVICE explicit no_default(char both) : a(both), b(both) {}
    char a, b;
  };

  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const atomic_ref<bool> flag(emplace(memory, false, 1));
    EXPECT(!flag.fetch_or(true) && flag.fetch_and(true) && flag.fetch_xor(true) && !flag);

    const atomic_ref<colour> light(emplace(memory, colour::red, 2));
    EXPECT(light.exchange(colour::green) == colour::red && light == colour::green);

    const atomic_ref<no_default> pair(emplace(memory, no_default(1), 3));
    EXPECT(pair.fetch_update([](no_default v) { return no_default(static_cast<char>(v.a + v.b)); })
               .b == 1);
    EXPECT(pair.load().a == 2);

    double row[8] = {};
    const atomic_ref<double*> cursor(emplace<double*>(memory, row));
    EXPECT(cursor.fetch_add(5) == row && (cursor -= 2) == row + 3 && ++cursor == row + 4);
    EXPECT(cursor.fetch_add(-1) == row + 4 && cursor.fetch_max(row + 6) == row + 3);
    EXPECT(cursor.fetch_min(row + 1) == row + 6 && cursor == row + 1);

    using cuda::std::chrono::milliseconds;
    const atomic_ref<milliseconds> time(emplace(memory, milliseconds(5)));
    EXPECT((time += cuda::std::chrono::seconds(1)).count() == 1005);
    EXPECT((time.store_min(milliseconds(-3)), time.fetch_max(milliseconds(-2)).count() == -3));

    using seconds = cuda::std::chrono::duration<float>;
    EXPECT((atomic_ref<seconds>(emplace(memory, seconds(1))) -= seconds(0.25F)).count() == 0.75F);
    return 0;
  }
};

struct alignas(4) padded {
  char small;
  short large;
};

/// Returns the number of tries that it takes to swap out an equal struct with other padding.
CUPOLA_HOST_DEVICE inline int tries_with_other_padding(void* memory) {
  const unsigned char images[2][4] = {{1, 0xaa, 2, 0}, {1, 0x55, 2, 0}};
  padded expected;
  memcpy(memory, images[0], 4);
  memcpy(&expected, images[1], 4);
  const atomic_ref<padded> object(*static_cast<padded*>(memory));
  int tries = 1;
  while (tries < 5 && !object.compare_exchange_strong(expected, {3, 4})) ++tries;
  return object.load().large == 4 ? tries : -1;
}

struct padding {
  CUPOLA_HOST_DEVICE int operator()(void* memory) const {
    const int tries = tries_with_other_padding(memory);
    EXPECT(tries == 1 || tries == 2);
    return 0;
  }
};

using all = std::tuple<
    one_byte_of_four, wraps_alone<std::uint8_t>, wraps_alone<std::int8_t>,
    wraps_alone<std::int16_t>, integer_interface<std::int8_t>, integer_interface<std::uint16_t>,
    integer_interface<int>, integer_interface<unsigned long>,
    float_interface<__half, std::uint16_t>, float_interface<__nv_bfloat16, std::uint16_t>,
    float_interface<float, std::uint32_t>, float_interface<double, std::uint64_t>, tiny_float_sums,
    packed_interface<__half2, std::uint16_t>, packed_interface<__nv_bfloat162, std::uint16_t>,
    packed_interface<float2, std::uint32_t>, foreign_float<foreign::limited<11>, 0x3c00, 0x4200>,
    foreign_float<foreign::limited<8>, 0x3f80, 0x4040>,
    foreign_float<foreign::declared, 0x3c00, 0x4200>, other_types, padding>;

}  // namespace cases
