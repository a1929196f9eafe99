# The same tests run on the real runtime and on the fake, which keeps the fake honest.
set(on_either devices.cpp events.cpp graphs.cpp green.cpp)

add_suite(runtime SOURCES ${on_either} process.cpp capture.cpp kernels.cu per_thread.cpp
  libraries.cpp LINK with_cuda ${CMAKE_DL_LIBS})
set_source_files_properties(per_thread.cpp PROPERTIES
  COMPILE_DEFINITIONS CUDA_API_PER_THREAD_DEFAULT_STREAM)
# Unoptimized, so that the linker has to choose among the copies of each inline function.
target_compile_options(test_runtime PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

# Two shared libraries at each level, which test_runtime loads from its own folder.
foreach(level O0 O3)
  add_library(library_${level} OBJECT library.cu every_call.cpp)
  target_include_directories(library_${level} PRIVATE ..)
  target_link_libraries(library_${level} PUBLIC with_cuda)
  target_compile_options(library_${level} PRIVATE
    $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=>-${level})
  set_target_properties(library_${level} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  foreach(name first_${level} second_${level})
    add_library(${name} MODULE)
    target_link_libraries(${name} PRIVATE library_${level})
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    add_dependencies(test_runtime ${name})
  endforeach()
  add_test(NAME "runtime: a library built with -${level} exports nothing that calls the runtime"
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:first_${level}>)
endforeach()
# So that the check also sees functions that every_call.cpp does not call.
target_compile_options(library_O0 PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fkeep-inline-functions>)

add_suite(runtime_fake SOURCES ${on_either} two_devices.cpp faults.cpp scratch.cpp
  fake_cuda.cpp fake_memory.cpp
  LINK toolkit_headers SANITIZE address,undefined)
set_target_properties(test_runtime_fake PROPERTIES CXX_STANDARD 20)  # for the ranges

execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET)
if(gpus MATCHES "GPU 1:")
  add_suite(runtime_two_gpus SOURCES two_devices.cpp LINK with_cuda)
endif()

add_library(runtime_where OBJECT where.cu)
target_link_libraries(runtime_where PRIVATE with_cuda)

add_misuse_tests(misuse.cpp)

# Every attribute in the toolkit's header must have a row in the table.
find_file(CUPOLA_DRIVER_TYPES driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
add_test(NAME "runtime: the table has every attribute" COMMAND ${CMAKE_COMMAND}
  -DHEADER=${CUPOLA_DRIVER_TYPES}
  -DTABLE=${PROJECT_SOURCE_DIR}/include/cupola/detail/runtime/attributes.hpp
  -P ${CMAKE_CURRENT_SOURCE_DIR}/attributes.cmake)
