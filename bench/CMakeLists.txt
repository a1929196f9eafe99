# As a user's release build, whatever the preset.
add_compile_definitions(NDEBUG)
set(CMAKE_CXX_FLAGS_RELEASE -O3)
set(CMAKE_CUDA_FLAGS_RELEASE -O3)

foreach(source atomics.cu tally.cu)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE with_cuda)
endforeach()
