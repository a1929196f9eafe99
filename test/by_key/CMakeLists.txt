add_suite(by_key_cpu SOURCES cpu.cpp huge.cpp LINK cupola::tbb OPTIONS -O3)
add_suite(by_key_cpu_sanitized SOURCES cpu.cpp LINK cupola::tbb SANITIZE address,undefined)
add_suite(by_key_gpu SOURCES gpu.cu iterators.cu streams.cu LINK with_cuda)
# Clang passes -O1 on to ptxas, which then takes minutes over values of hundreds of bytes.
set_source_files_properties(iterators.cu PROPERTIES COMPILE_OPTIONS $<$<CUDA_COMPILER_ID:Clang>:-O2>)
add_misuse_tests(misuse.cpp)
add_misuse_tests(misuse.cu)
