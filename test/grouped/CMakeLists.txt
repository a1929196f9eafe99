# What PyTorch compiles its extensions with.
set(pytorch_flags -D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF_CONVERSIONS__
  -D__CUDA_NO_BFLOAT16_CONVERSIONS__ -D__CUDA_NO_HALF2_OPERATORS__)

add_suite(grouped_cpu SOURCES conformance.cpp LINK cupola::tbb)
add_suite(grouped_cpu_sums SOURCES sums.cpp LINK cupola::tbb toolkit_headers OPTIONS -O0)
add_suite(grouped_cpu_sums_pytorch SOURCES sums.cpp LINK cupola::tbb toolkit_headers
  OPTIONS -O0 ${pytorch_flags})
set_target_properties(test_grouped_cpu_sums_pytorch PROPERTIES CXX_EXTENSIONS ON)

add_suite(grouped_gpu SOURCES conformance.cu iterators.cu memory.cu streams.cu LINK with_cuda)
add_suite(grouped_gpu_sums SOURCES sums.cu LINK with_cuda OPTIONS ${pytorch_flags})
# Clang passes -O1 on to ptxas, which then takes minutes over values of hundreds of bytes.
set_source_files_properties(iterators.cu PROPERTIES COMPILE_OPTIONS $<$<CUDA_COMPILER_ID:Clang>:-O2>)
add_misuse_tests(misuse.cpp)
add_misuse_tests(misuse.cu)
