#include <cupola/tally.cuh>

#include <functional>

struct alignas(16) wide {
  long data[2];
};

struct host_only {
  int operator()(int v) const { return 2 * v; }
};

__global__ void misuse([[maybe_unused]] void* memory) {
#if defined(WIDE_BEFORE_HOPPER)  // compile for sm_90 or later
  cupola::atomic_ref<wide>(*static_cast<wide*>(memory)).exchange({});
#elif defined(HOST_FUNCTION)            // fetch_update_needs_a_device_function
  cupola::atomic_ref<int>(*static_cast<int*>(memory)).fetch_update(host_only{});
#elif defined(GENERIC_HOST_FUNCTION)    // fetch_update_needs_a_device_function
  cupola::atomic_ref<char>(*static_cast<char*>(memory)).fetch_update(std::negate<>{});
#elif defined(HOST_CONDITION)           // fetch_update_needs_a_device_function
  cupola::atomic_ref<int>(*static_cast<int*>(memory)).fetch_update_if(host_only{}, [](int v) {
    return v;
  });
#elif defined(SATURATING_FLOATS)        // add_saturating needs integers
  cupola::tally<float>(static_cast<float*>(memory), 1).add_saturating(0, 1);
#elif defined(ADD_TO_STRUCT_IN_KERNEL)  // needs_a_number
  cupola::atomic_ref<short2>(*static_cast<short2*>(memory)).fetch_add(short2{});
#elif defined(TALLY_OF_STRUCT)          // use a non-const integer
  cupola::tally<short2>(static_cast<short2*>(memory), 1).add(0, {});
#elif defined(TALLY_OF_CONST)           // use a non-const integer
  cupola::tally<const int>(static_cast<int*>(memory), 1).add(0, 1);
#elif defined(TALLY_OF_BOOL)            // use a non-const integer
  cupola::tally<bool>(static_cast<bool*>(memory), 1).add(0, true);
#else
  cupola::tally<char>(static_cast<char*>(memory), 1).add(0, 1);
#endif
}
