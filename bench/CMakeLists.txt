# As a bare `nvcc -O3`, with asserts on, whatever the preset.
set(CMAKE_CXX_FLAGS_RELEASE -O3)
set(CMAKE_CUDA_FLAGS_RELEASE -O3)

foreach(source atomics.cu tally.cu runtime.cpp atomics_cpu.cpp)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE with_cuda)
endforeach()
add_executable(bench_grouped_gpu grouped/main.cu grouped/reduce_by_key.cu grouped/lengths_and_scans.cu
  grouped/segments.cu grouped/shapes.cu)
target_include_directories(bench_grouped_gpu PRIVATE .)
target_link_libraries(bench_grouped_gpu PRIVATE with_cuda)
add_library(index_workbench OBJECT index/workbench.cu)
target_include_directories(index_workbench PUBLIC .)
target_link_libraries(index_workbench PUBLIC with_cuda)
add_executable(bench_index_gpu index/main.cu index/histograms.cu index/sums.cu)
target_link_libraries(bench_index_gpu PRIVATE index_workbench)
if(TARGET CUDA::cusparse)
  add_executable(bench_jobs jobs/main.cu jobs/counting.cu jobs/summing.cu jobs/sorted.cu)
  target_link_libraries(bench_jobs PRIVATE index_workbench CUDA::cusparse)
endif()
add_executable(bench_sketches sketches.cu)
target_link_libraries(bench_sketches PRIVATE index_workbench)

set_target_properties(bench_atomics_cpu PROPERTIES CXX_STANDARD 20)  # for std::atomic_ref

add_executable(bench_grouped_cpu grouped_cpu.cpp)
target_link_libraries(bench_grouped_cpu PRIVATE cupola::tbb toolkit_headers)
target_compile_definitions(bench_grouped_cpu PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_TBB)

add_executable(bench_index_cpu index_cpu.cpp)
target_link_libraries(bench_index_cpu PRIVATE cupola::tbb)

find_program(CUPOLA_CUOBJDUMP cuobjdump REQUIRED)
cmake_path(GET CUPOLA_CUOBJDUMP PARENT_PATH tools)
cmake_path(GET CUPOLA_NVCC PARENT_PATH nvcc_dir)
add_executable(bench_compile compile.cpp)
target_compile_definitions(bench_compile PRIVATE CUPOLA_DIR="${PROJECT_SOURCE_DIR}/include"
  TOOLS_DIR="${nvcc_dir}:${tools}")
