#include <cupola/atomic_ref.hpp>

#include <cstddef>
#include <string>

template <class T>
cupola::atomic_ref<T> ref_to();

template <int Size>
struct bytes {
  char data[Size];
};

void misuse() {
#if defined(ODD_SIZE)  // pad the type to 1, 2, 4 or 8 bytes
  ref_to<bytes<3>>().load();
#elif defined(WIDE_ON_THE_HOST)       // or 16 in device code
  ref_to<bytes<16>>().load();
#elif defined(NOT_TRIVIAL)            // use a trivially copyable type
  ref_to<std::string>().load();
#elif defined(STORE_TO_CONST)         // a const object can only be loaded
  ref_to<const int>().store(1);
#elif defined(ADD_TO_BOOL)            // arithmetic needs an integer
  ref_to<bool>().fetch_add(true);
#elif defined(ADD_TO_STRUCT)          // use fetch_update
  ref_to<bytes<2>>().fetch_add({});
#elif defined(SUBTRACT_FROM_STRUCT)   // arithmetic needs an integer
  ref_to<bytes<2>>() -= {};
#elif defined(INCREMENT_STRUCT)       // arithmetic needs an integer
  --ref_to<bytes<2>>();
#elif defined(FMAXIMUM_OF_STRUCT)     // arithmetic needs an integer
  ref_to<bytes<2>>().fetch_fmaximum({});
#elif defined(ADD_TO_ENUM)            // arithmetic needs an integer
  ref_to<std::byte>().store_sub({});
#elif defined(ADD_TO_VOID_POINTER)    // a pointer to an object
  ref_to<void*>().fetch_add(1);
#elif defined(MAX_OF_PAIR)            // packed floats have only add and sub
  ref_to<float2>().fetch_max({});
#elif defined(UPDATE_WITHOUT_RESULT)  // takes the old value and returns the new one
  ref_to<int>().fetch_update([](int) {});
#elif defined(XOR_OF_FLOAT)           // bit operations need an integer or bool
  ref_to<float>().fetch_xor(1);
#elif defined(INCREMENT_FLOAT)        // need an integer or a pointer
  ++ref_to<float>();
#elif defined(FMAXIMUM_OF_INTEGER)    // use min and max
  ref_to<int>().fetch_fmaximum(1);
#else
  ref_to<bytes<2>>().load();
#endif
}
