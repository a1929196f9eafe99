// A function that needs over 128 registers, for relocatable.cu to call from another file.

/// Returns 1, if `numbers` holds 160 ones.
__device__ int heavy(const volatile float* numbers) {
  constexpr int count = 160;
  float held[count];
#pragma unroll
  for (int i = 0; i < count; ++i) held[i] = numbers[i];
  float product = numbers[0];
#pragma unroll
  for (int i = count; i-- > 0;) product = product * held[i] * numbers[0];
  return static_cast<int>(product);
}
