add_suite(atomic_host SOURCES host.cpp LINK toolkit_headers SANITIZE thread)
add_suite(atomic SOURCES device.cu serial.cu ordering.cu tally.cu carry.cpp LINK with_cuda)

# Unoptimized device code, where nothing folds and every pointer is generic.
if(CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
  add_suite(atomic_debug SOURCES device.cu LINK with_cuda OPTIONS -G)
endif()

add_misuse_tests(misuse.cpp)
add_misuse_tests(misuse.cu)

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
