#include <cupola/atomic.hpp>

#include <vector_types.h>

#include <cstddef>
#include <string>

template <class T>
cupola::atomic_ref<T> ref_to();

template <class T>
T* pointer_to();

template <int Size>
struct bytes {
  char data[Size];
};

// Where a case has two messages, the second is clang's.
void misuse() {
#if defined(ODD_SIZE)  // pad the type to 1, 2, 4 or 8 bytes
  ref_to<bytes<3>>().load();
#elif defined(WIDE_ON_THE_HOST)          // or 16 in device code
  ref_to<bytes<16>>().load();
#elif defined(NOT_TRIVIAL)               // use a trivially copyable type
  ref_to<std::string>().load();
#elif defined(STORE_TO_CONST)            // no member named .*store
  ref_to<const int>().store(1);
#elif defined(ASSIGN_TO_CONST)           // operator=|overloaded '='
  ref_to<const int>() = 1;
#elif defined(ADD_TO_BOOL)               // needs_a_number|a deleted function
  ref_to<bool>().fetch_add(true);
#elif defined(ADD_TO_STRUCT)             // else_use_fetch_update|a deleted function
  ref_to<bytes<2>>().fetch_add(bytes<2>{});
#elif defined(SUBTRACT_FROM_STRUCT)      // -=
  ref_to<bytes<2>>() -= {};
#elif defined(INCREMENT_STRUCT)          // operator--|cannot decrement
  --ref_to<bytes<2>>();
#elif defined(ADD_TO_ENUM)               // needs_a_number|a deleted function
  ref_to<std::byte>().store_sub(std::byte{1});
#elif defined(ADD_TO_VOID_POINTER)       // or_object_pointer|a deleted function
  ref_to<void*>().fetch_add(1);
#elif defined(MAX_OF_PAIR)               // needs_one_number|a deleted function
  ref_to<float2>().fetch_max(float2{});
#elif defined(UPDATE_WITHOUT_RESULT)     // takes the old value and returns the new one
  ref_to<int>().fetch_update([](int) {});
#elif defined(CONDITION_WITHOUT_RESULT)  // one that returns a bool
  ref_to<int>().fetch_update_if([](int) {}, [](int) {});
#elif defined(XOR_OF_FLOAT)              // needs_an_integer_or_bool|a deleted function
  ref_to<float>().fetch_xor(1);
#elif defined(FMAXIMUM_OF_INTEGER)       // else_use_min_and_max|a deleted function
  ref_to<int>().fetch_fmaximum(1);
#elif defined(OWNER_OF_ODD_SIZE)         // pad the type to 1, 2, 4 or 8 bytes
  cupola::atomic<bytes<3>>().load();
#elif defined(OWNER_OF_CONST)            // use a type without const or volatile
  const cupola::atomic<const int> constant(1);
#elif defined(STORE_TO_CONST_OWNER)      // const
  pointer_to<const cupola::atomic<int>>()->store(1);
#elif defined(FREE_OR_OF_FLOAT)          // needs_an_integer_or_bool|a deleted function
  cupola::atomic_or(pointer_to<float>(), 1);
#elif defined(FREE_ADD_TO_CONST)         // no member named .*fetch_add
  cupola::atomic_add(pointer_to<const int>(), 1);
#else
  ref_to<bytes<2>>().load();
#endif
}
