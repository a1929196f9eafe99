add_suite(atomic_host SOURCES host.cpp host_process.cpp interface.cpp LINK toolkit_headers
  SANITIZE thread)
# A target of its own, so that CI can give it to the oldest nvcc.
add_library(atomic_variables OBJECT variables.cu)
target_link_libraries(atomic_variables PRIVATE with_cuda test_main)
add_suite(atomic LINK with_cuda atomic_variables
  SOURCES device.cu serial.cu ordering.cu owner.cu packed.cu progress.cu tally.cu tally_kinds.cu
    tally_cache.cu carry.cpp)

# C++20 adds the comparison with std::atomic_ref.
add_library(atomic_interface_20 OBJECT interface.cpp)
target_link_libraries(atomic_interface_20 PRIVATE cupola::cupola toolkit_headers)
target_include_directories(atomic_interface_20 PRIVATE ..)
set_target_properties(atomic_interface_20 PROPERTIES CXX_STANDARD 20)

add_library(atomic_flags OBJECT flags.cu)
target_link_libraries(atomic_flags PRIVATE with_cuda)
target_compile_options(atomic_flags PRIVATE
  "$<IF:$<CUDA_COMPILER_ID:NVIDIA>,-rdc=true;-Xcompiler=-fno-exceptions,-fno-exceptions>")
target_compile_definitions(atomic_flags PRIVATE
  __CUDA_NO_HALF_OPERATORS__ __CUDA_NO_HALF_CONVERSIONS__ __CUDA_NO_BFLOAT16_CONVERSIONS__
  __CUDA_NO_HALF2_OPERATORS__)

# Unoptimized device code, where nothing folds and every pointer is generic.
if(CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
  add_suite(atomic_debug SOURCES device.cu LINK with_cuda OPTIONS -G)
endif()

add_misuse_tests(misuse.cpp)
add_misuse_tests(misuse.cu)

# Each of those mistakes gets one error, and no second. With a toolkit that is too old for 16-byte
# types as well, one case makes two mistakes.
get_directory_property(misuses TESTS)
if(CUDAToolkit_VERSION VERSION_LESS 12.4)
  list(FILTER misuses EXCLUDE REGEX WIDE_BEFORE_HOPPER)
endif()
set_tests_properties(${misuses} PROPERTIES FAIL_REGULAR_EXPRESSION "error: .*error: ")

# What the compiler makes of each operation, which needs no GPU to read.
function(compile_for_reading output source)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d
    COMMAND ${CUPOLA_NVCC} -std=c++17 -DNDEBUG ${ARGN} -MD -MF ${output}.d
      -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output})
endfunction()
compile_for_reading(sm_80.ptx ptx_kernels.cu -ptx -arch=sm_80)
compile_for_reading(sm_90.ptx ptx_kernels.cu -ptx -arch=sm_90)
compile_for_reading(cupola.cubin native_kernels.cu -cubin -arch=sm_90)
compile_for_reading(builtin.cubin native_kernels.cu -cubin -arch=sm_90 -DWITH_BUILTINS)

find_program(CUPOLA_CUOBJDUMP cuobjdump REQUIRED)
cmake_path(GET CUPOLA_CUOBJDUMP PARENT_PATH tools)
add_suite(atomic_code SOURCES code.cpp sm_80.ptx sm_90.ptx cupola.cubin builtin.cubin
  LINK toolkit_headers)
target_compile_definitions(test_atomic_code PRIVATE
  CODE_DIR="${CMAKE_CURRENT_BINARY_DIR}" TOOLS_DIR="${tools}")
