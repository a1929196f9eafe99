# What PyTorch compiles its extensions with.
set(pytorch_flags -D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF_CONVERSIONS__
  -D__CUDA_NO_BFLOAT16_CONVERSIONS__ -D__CUDA_NO_HALF2_OPERATORS__)

add_suite(grouped_cpu SOURCES conformance.cpp huge.cpp LINK cupola::tbb)
add_suite(grouped_cpu_sanitized SOURCES host_types.cpp stand_ins.cpp threads.cpp
  LINK cupola::tbb SANITIZE address,undefined)
add_suite(grouped_cpu_index SOURCES index_conformance.cpp index_cpu.cpp
  LINK cupola::tbb toolkit_headers)
add_suite(grouped_cpu_races SOURCES races.cpp SANITIZE thread)
target_include_directories(test_grouped_cpu_races PRIVATE plain_threads)
add_suite(grouped_cpu_no_exceptions SOURCES no_exceptions.cpp no_exceptions_calls.cpp)
set_source_files_properties(no_exceptions_calls.cpp PROPERTIES COMPILE_OPTIONS "-fno-exceptions;-O0")
add_suite(grouped_cpu_sums SOURCES sums.cpp LINK cupola::tbb toolkit_headers OPTIONS -O0)
add_suite(grouped_cpu_sums_pytorch SOURCES sums.cpp LINK cupola::tbb toolkit_headers
  OPTIONS -O0 ${pytorch_flags})
set_target_properties(test_grouped_cpu_sums_pytorch PROPERTIES CXX_EXTENSIONS ON)

# Linking this to a target lets it include lookup.hpp.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*)
add_custom_command(OUTPUT function_names.inc DEPENDS function_names.cmake ${headers}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/include -DOUTPUT=function_names.inc
    -P ${CMAKE_CURRENT_SOURCE_DIR}/function_names.cmake)
add_library(function_names INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/function_names.inc)
target_include_directories(function_names INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
add_suite(grouped_cpu_lookup SOURCES lookup.cpp LINK cupola::tbb toolkit_headers function_names
  OPTIONS -O0)
add_test(NAME "grouped_cpu_lookup: an unqualified call is caught" COMMAND ${CMAKE_CXX_COMPILER}
  -std=c++17 -fsyntax-only -DUNQUALIFIED -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/test
  -I${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/lookup_control.cpp)
set_tests_properties("grouped_cpu_lookup: an unqualified call is caught"
  PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*an unqualified call")

add_suite(grouped_gpu SOURCES conformance.cu iterators.cu memory.cu streams.cu LINK with_cuda)
add_suite(grouped_gpu_index SOURCES index.cu LINK with_cuda -Wl,--wrap=cudaDeviceGetAttribute)
add_suite(grouped_gpu_sums SOURCES sums.cu LINK with_cuda OPTIONS ${pytorch_flags})
add_suite(grouped_gpu_lookup SOURCES lookup.cu LINK with_cuda function_names)
if(CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
  add_suite(grouped_gpu_relocatable SOURCES relocatable.cu heavy.cu LINK with_cuda)
  set_target_properties(test_grouped_gpu_relocatable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
endif()
# Clang passes -O1 on to ptxas, which then takes minutes over values of hundreds of bytes.
set_source_files_properties(iterators.cu PROPERTIES COMPILE_OPTIONS $<$<CUDA_COMPILER_ID:Clang>:-O2>)
add_misuse_tests(misuse.cpp)
get_directory_property(host_misuse TESTS)
list(FILTER host_misuse INCLUDE REGEX "^misuse")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # Clang goes on to each call of an uncallable operator
  set_tests_properties(${host_misuse} PROPERTIES FAIL_REGULAR_EXPRESSION "error: .*error: ")
endif()
add_misuse_tests(misuse.cu)
