# The same tests run on the real runtime and on the fake, which keeps the fake honest.
set(on_either devices.cpp events.cpp)

add_suite(runtime SOURCES ${on_either} process.cpp capture.cpp kernels.cu per_thread.cpp LINK with_cuda)
set_source_files_properties(per_thread.cpp PROPERTIES
  COMPILE_DEFINITIONS CUDA_API_PER_THREAD_DEFAULT_STREAM)
# Unoptimized, so that the linker has to choose among the copies of each inline function.
target_compile_options(test_runtime PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_suite(runtime_fake SOURCES ${on_either} two_devices.cpp faults.cpp fake_cuda.cpp
  LINK toolkit_headers SANITIZE address,undefined)
set_target_properties(test_runtime_fake PROPERTIES CXX_STANDARD 20)  # for the ranges

execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET)
if(gpus MATCHES "GPU 1:")
  add_suite(runtime_two_gpus SOURCES two_devices.cpp LINK with_cuda)
endif()

add_misuse_tests(misuse.cpp)

# Every attribute in the toolkit's header must have a row in the table.
find_file(CUPOLA_DRIVER_TYPES driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
add_test(NAME "runtime: the table has every attribute" COMMAND ${CMAKE_COMMAND}
  -DHEADER=${CUPOLA_DRIVER_TYPES}
  -DTABLE=${PROJECT_SOURCE_DIR}/include/cupola/detail/runtime/attributes.hpp
  -P ${CMAKE_CURRENT_SOURCE_DIR}/attributes.cmake)
