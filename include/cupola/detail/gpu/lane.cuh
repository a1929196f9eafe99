#pragma once

// A lane's consecutive items: finding their heads, and summing between those.
//
// Positions past the end of the input count as heads, so the last group ends like any other, and
// `op` never sees them.

#include <cupola/detail/gpu/aggregate.cuh>
#include <cupola/detail/gpu/staging.cuh>

#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Bit `i` says that this lane's item `i` begins a group.
template <int Items>
struct lane_heads {
  using mask = std::conditional_t<(Items < 32), unsigned, std::uint64_t>;

  mask bits = 0;

  /// The bits of the items that lie before position `end` of the warp's stretch.
  static CUPOLA_DEVICE mask before(int end) {
    return (mask{1} << (::min)((::max)(end - lane_id() * Items, 0), Items)) - 1;
  }

  CUPOLA_DEVICE void add_from(int end) { bits |= before(end) ^ ((mask{1} << Items) - 1); }

  CUPOLA_DEVICE bool at_start() const { return (bits & 1) != 0; }
  CUPOLA_DEVICE unsigned lanes() const { return __ballot_sync(whole_warp, bits != 0); }
  CUPOLA_DEVICE int count() const {
    return Items < 32 ? __popc(static_cast<unsigned>(bits)) : __popcll(bits);
  }

  /// The index of the first head and of the last, or -1 if there is none.
  CUPOLA_DEVICE int first() const {
    return (Items < 32 ? __ffs(static_cast<int>(bits)) : __ffsll(static_cast<long long>(bits))) - 1;
  }
  CUPOLA_DEVICE int last() const {
    return Items < 32 ? detail::highest_bit(static_cast<unsigned>(bits))
                      : 63 - __clzll(static_cast<long long>(bits));
  }

  /// Calls `visit(i, is_head)` for each item.
  template <class Visit>
  CUPOLA_DEVICE void for_each_item(Visit visit) const {
    unsigned part = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (i % 32 == 0) {
        // The `asm` hides the bits from the optimizer, which would test them with 64-bit
        // instructions, and keep every result in a register for the next pass.
        asm volatile("mov.u32 %0, %1;" : "=r"(part) : "r"(static_cast<unsigned>(bits >> i)));
      }
      visit(i, (part >> i % 32 & 1) != 0);
    }
  }
};

/// The heads among narrow integers, which are compared a word at a time.
template <class Key, int Items>
CUPOLA_DEVICE lane_heads<Items> heads_by_words(Key previous, const lane_items<Key, Items>& keys) {
  constexpr int per_word = 4 / sizeof(Key);
  constexpr int width = 32 / per_word;
  constexpr unsigned signs = width == 8 ? 0x80808080U : 0x80008000U;
  constexpr unsigned weights = width == 8 ? 0x08040201U : 0x02000100U;
  unsigned before = static_cast<unsigned>(previous) << (32 - width);
  unsigned eights[(Items + 7) / 8] = {};  // __dp4a packs eight flags into bits 7 to 14
#pragma unroll
  for (int i = 0; i < Items; i += per_word) {
    const unsigned word = keys.word(i / per_word);
    const unsigned differences = word ^ __funnelshift_l(before, word, width);
    // The top bit of each key's field says that it differs from the key before.
    const unsigned flags = (((differences & ~signs) + ~signs) | differences) & signs;
    eights[i / 8] = __dp4a(flags, weights << i % 8, eights[i / 8]);
    before = word;
  }
  lane_heads<Items> heads;
#pragma unroll
  for (int i = 0; i < Items; i += 8) heads.bits |= decltype(heads.bits){eights[i / 8] >> 7} << i;
  return heads;
}

/// Finds the keys that differ from their predecessor. `before` is the key before the warp's
/// stretch.
template <int Items, class Key, class Equal>
CUPOLA_DEVICE lane_heads<Items> find_heads(const Key* staged, const Key& before, Equal& equal) {
  const lane_items<Key, Items> keys(staged);
  const Key below = detail::shuffle_up(keys[Items - 1], 1);
  const Key previous = lane_id() == 0 ? Key(before) : Key(below);
  if constexpr (is_equal_to<Equal> && lane_items<Key, Items>::is_packed) {
    return gpu::heads_by_words(previous, keys);
  } else {
    detail::check_answer_of_equal<decltype(equal(previous, previous))>();
    lane_heads<Items> heads;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const Key left = i == 0 ? previous : keys[i - 1];
      const Key right = keys[i];
      if (!equal(left, right)) heads.bits |= decltype(heads.bits){1} << i;
    }
    return heads;
  }
}

/// A lane's values of one column.
template <class Sum, class Value, int Items>
class lane_values {
 public:
  CUPOLA_DEVICE explicit lane_values(const Value* staged) : values_(staged) {}

  CUPOLA_DEVICE Sum first() const { return gpu::as_sum<Sum>(values_[0]); }

  /// `sum` is the running sum after the first item. Calls `visit(i, is_head, sum before, sum
  /// after)` for each later item, and returns the running sum after the last.
  template <class Op, class Visit>
  CUPOLA_DEVICE Sum walk(Sum sum, const lane_heads<Items>& heads, Op& op, Visit visit) const {
    heads.for_each_item([&](int i, bool is_head) {
      if (i == 0) return;
      const Sum value = gpu::as_sum<Sum>(values_[i]);
      if (is_head) {  // as a branch, nvcc makes seven predicates with one instruction
        visit(i, true, sum, value);
        sum = value;
      } else {
        const Sum next = gpu::join(op, sum, value);
        visit(i, false, sum, next);
        sum = next;
      }
    });
    return sum;
  }

  /// Walks this lane's items, and returns the tail of the lanes up to and including this one. If
  /// the warp has no head, nothing is visited.
  template <class Op, class Visit>
  CUPOLA_DEVICE Sum scan(const lane_heads<Items>& heads, Op& op, Visit visit) const {
    const unsigned lanes = heads.lanes();
    __syncwarp();  // all have read their values, so `visit` may write over them
    Sum tail = first();
    if (lanes != 0) {
      tail = walk(tail, heads, op, visit);
    } else {
#pragma unroll
      for (int i = 1; i < Items; ++i) tail = gpu::join(op, tail, gpu::as_sum<Sum>(values_[i]));
    }
    return gpu::scan_tails(tail, lanes, op);
  }

 private:
  lane_items<Value, Items> values_;
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
