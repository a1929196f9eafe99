#include <cupola/reduce_by_key.cuh>

#include <deque>
#include <vector>

int add(int a, int b);

struct huge {
  char bytes[2000];
  __host__ __device__ huge operator+(const huge& other) const { return other; }
};

struct host_only {
  int value;
  host_only operator+(const host_only& other) const { return {value + other.value}; }
};

void misuse(cudaStream_t stream, int* keys, [[maybe_unused]] float* floats,
            [[maybe_unused]] huge* huges) {
  [[maybe_unused]] const auto equal = [] __device__(int a, int b) { return a == b; };
  [[maybe_unused]] const auto widen = [] __device__(double a, double b) { return a + b; };
#if defined(LAMBDA_OF_OTHER_TYPE)  // name the accumulator
  cupola::reduce_by_key(stream, keys, keys + 1, floats, keys + 1, floats + 1, equal, widen);
#elif defined(HUGE_VALUE)        // reduce indices instead
  cupola::reduce_by_key(stream, keys, keys + 1, huges, keys + 1, huges + 1);
#elif defined(HOST_OPERATOR)     // __host__ function
  host_only* const values = nullptr;
  cupola::reduce_by_key(stream, keys, keys + 1, values, keys + 1, values + 1);
#elif defined(FLOAT_COUNT)       // count_out must point to an integer
  cupola::reduce_by_key_async(stream, keys, keys + 1, keys, keys + 1, keys + 2, floats);
#elif defined(HOST_VECTOR)       // a std::vector is in host memory
  std::vector<int> host(1);
  cupola::reduce_by_key(stream, host.begin(), host.end(), keys, keys + 1, keys + 2);
#elif defined(HOST_FUNCTION)     // a kernel cannot call a function by the address
  cupola::reduce_by_key(stream, keys, keys + 1, keys, keys + 1, keys + 2, {}, add);
#elif defined(MAXIMUM_AS_EQUAL)  // the operator goes after it
  cupola::reduce_by_key(stream, keys, keys + 1, keys, keys + 1, keys + 2, cupola::maximum{});
#elif defined(LAMBDA_AS_EQUAL)   // the operator goes after it
  cupola::reduce_by_key(stream, floats, floats + 1, keys, floats + 1, keys + 2, widen);
#elif defined(HOST_OUTPUT)       // __host__ function
  cupola::reduce_by_key(stream, keys, keys + 1, keys, keys + 1, std::deque<int>(1).begin());
#else
  cupola::reduce_by_key<double>(stream, keys, keys + 1, floats, keys + 1, floats + 1, equal, widen);
#endif
}
