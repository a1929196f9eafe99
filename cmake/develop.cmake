# Settings for cupola's own examples, tests and benchmarks. None of them reaches a user's project.

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
find_package(Threads REQUIRED)
enable_testing()

foreach(language CXX CUDA)
  if(NOT CMAKE_${language}_STANDARD)
    set(CMAKE_${language}_STANDARD 17)
  endif()
  set(CMAKE_${language}_EXTENSIONS OFF)
endforeach()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

set(cupola_warnings -Wall -Wextra -Wconversion -Wshadow)
list(TRANSFORM cupola_warnings PREPEND "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=>"
  OUTPUT_VARIABLE for_any_compiler)
add_compile_options(${for_any_compiler}
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda;-Wno-deprecated-gpu-targets>"
  "$<$<COMPILE_LANG_AND_ID:CUDA,Clang>:-Wno-unknown-cuda-version>")

# For the tests that run nvcc themselves. CMake's own answer does not work in a conda environment.
cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH compiler_dir)
find_program(CUPOLA_NVCC nvcc HINTS ${compiler_dir} ${CUDAToolkit_ROOT}/bin REQUIRED)

# CCCL has a folder of its own since CUDA 13, which only nvcc finds by itself.
find_path(CUPOLA_CCCL_DIR cuda/atomic HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl REQUIRED)
add_library(toolkit_headers INTERFACE)
target_include_directories(toolkit_headers SYSTEM INTERFACE
  ${CUPOLA_CCCL_DIR} ${CUDAToolkit_INCLUDE_DIRS})

# The static runtime, so that the programs run wherever there is a driver.
add_library(with_cuda INTERFACE)
target_link_libraries(with_cuda INTERFACE cupola::cupola toolkit_headers CUDA::cudart_static)
