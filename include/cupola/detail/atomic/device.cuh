#pragma once

// The device side of atomic_ref: picks the layer for an operation, and gives it its order.
//
// The release half of an order is a fence before the operation, and the acquire half a fence after
// it. So a loop fences once, and every way out of it is covered.

#include <cupola/detail/atomic/converged.cuh>
#include <cupola/detail/atomic/on_bits.cuh>
#include <cupola/detail/atomic/subword.cuh>
#include <cupola/detail/atomic/word.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <thread_scope Scope, class Bits>
struct device_atomic {
  static_assert(sizeof(Bits) < 16 || CUPOLA_SM == 0 ||
                    CUPOLA_TOOLKIT >= (Scope == cuda::thread_scope_system ? 1204 : 1203),
                "cupola::atomic_ref: for a 16-byte type, compile with CUDA 12.3 or later (12.4 for "
                "system scope)");

  // The other bytes of a narrow object's word may belong to other blocks, and two updates of a word
  // are atomic only if the scope of each includes the other. So the word takes at least device
  // scope, which costs a relaxed instruction nothing.
  static constexpr bool narrow = sizeof(Bits) < 4;
  static constexpr thread_scope word_scope =
      !narrow || Scope == cuda::thread_scope_system ? Scope : cuda::thread_scope_device;

  /// Checks only 16-bit objects. The GPU itself faults on a misaligned word, and asserting that too
  /// would cost registers.
  static CUPOLA_DEVICE bool may_be_aligned(const volatile void* address) {
    return sizeof(Bits) != 2 || ptx::low_half(const_cast<const void*>(address)) % 2 == 0;
  }

  static CUPOLA_DEVICE Bits load(const Bits* address, memory_order order) {
    if (ptx::is_local(address)) return detail::to_bits(detail::on_stack(address));
    if (order == cuda::memory_order_seq_cst) ptx::fence_before<Scope>(order);
    return single(order, [=](bool acquire) { return ptx::load<Scope>(address, acquire); });
  }

  static CUPOLA_DEVICE void store(Bits* address, Bits desired, memory_order order) {
    if (ptx::is_local(address)) return detail::copy_bits(detail::on_stack(address), desired);
    ptx::fence_before<Scope>(order);
    ptx::store<Scope>(address, desired);
  }

  static CUPOLA_DEVICE Bits compare_swap(Bits* address, Bits expected, Bits desired,
                                         memory_order order) {
    return detail::converged<narrow>([&] {
      if (ptx::is_local(address)) {
        return detail::update_on_stack(address,
                                       [=](Bits old) { return old == expected ? desired : old; });
      }
      release(order);
      if constexpr (narrow) {
        return acquired(detail::compare_swap_subword<word_scope>(address, expected, desired),
                        order);
      } else {
        return single(order, [=](bool acquire) {
          return ptx::compare_swap<Scope>(address, expected, desired, acquire);
        });
      }
    });
  }

  /// `function` takes and returns a `T`.
  template <class T, class Function>
  static CUPOLA_DEVICE Bits update(Bits* address, Function& function, memory_order order) {
    return update_bits<idle::never>(address, on_bits<T, Function>{function}, order);
  }

  template <class T, class Wanted, class Function>
  static CUPOLA_DEVICE Bits update_if(Bits* address, Wanted& wanted, Function& function,
                                      memory_order order) {
    return update_bits<idle::after_load>(
        address, on_bits_if<T, Wanted, Function>{{wanted}, {function}}, order);
  }

  /// Unless it `Fetches`, the operation is a store: it does not acquire, and returns no value.
  /// A caller that gathers the lanes itself can turn off `Rejoins`.
  template <op Op, class Number, bool Fetches, bool Rejoins = true>
  static CUPOLA_DEVICE Bits modify(Bits* address, Bits operand, memory_order order) {
    constexpr bool emulated = narrow ? !is_bitwise<Op> : !is_native<Op, Number>;
    constexpr bool rejoins = Rejoins && emulated && (narrow || !selects_as_integer<Op, Number>);
    const memory_order after = Fetches ? order : cuda::memory_order_relaxed;
    return detail::converged<rejoins>([&] {
      if (!emulated && ptx::is_local(address))
        return detail::update_on_stack(address, applying<Op, Number>{operand});
      release(order);
      if constexpr (narrow && emulated) {
        return acquired(detail::emulate_subword<Op, Number, word_scope, Fetches>(address, operand),
                        after);
      } else if constexpr (emulated) {
        return acquired(detail::emulate_word<Op, Number, Scope, Fetches>(address, operand), after);
      } else if constexpr (narrow) {
        return single<word_scope>(after, [=](bool acquire) {
          return detail::bitwise_subword<Op, word_scope, Fetches>(address, operand, acquire);
        });
      } else {
        return single(after, [=](bool acquire) {
          return detail::modify_word<Op, Number, Scope, Fetches>(address, operand, acquire);
        });
      }
    });
  }

  /// Sleeps between two polls, for longer each time, up to a few round trips to L2.
  static CUPOLA_DEVICE void pause(unsigned polls) { __nanosleep(polls < 32 ? 32 * polls : 1024); }

 private:
  template <idle Idle, class Function>
  static CUPOLA_DEVICE Bits update_bits(Bits* address, Function function, memory_order order) {
    return detail::converged([&] {
      release(order);
      return acquired(detail::update_by_swaps<word_scope, Idle>(address, function), order);
    });
  }

  /// The fence before a read-modify-write. All of them come here, so it also checks the
  /// architecture.
  static CUPOLA_DEVICE void release(memory_order order) {
    static_assert(sizeof(Bits) < 16 || CUPOLA_SM == 0 || CUPOLA_SM >= 90,
                  "cupola::atomic_ref: to modify a 16-byte type, compile for sm_90 or later");
    ptx::fence_before<Scope>(order);
  }

  static CUPOLA_DEVICE Bits acquired(Bits result, memory_order order) {
    ptx::fence_after<Scope>(order);
    return result;
  }

  // Runs an operation that is one instruction, and gives it the acquire half of `order`. Before
  // Hopper an acquiring instruction is far cheaper than a fence; from Hopper on the two assemble
  // alike, and the fence avoids the bugs that `ptx::use` describes. If the instruction has a wider
  // scope than the caller asked for, a fence of the caller's scope is cheaper.
  template <thread_scope InstructionScope = Scope, class Instruction>
  static CUPOLA_DEVICE Bits single(memory_order order, Instruction instruction) {
    if constexpr (CUPOLA_SM >= 90 || InstructionScope != Scope) {
      return acquired(instruction(false), order);
    } else {
      const Bits result = instruction(detail::acquires(order));
      if (detail::acquires(order)) ptx::use(result);
      return result;
    }
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
