foreach(source profile/profile.cu devices.cpp time_kernel.cu pipeline.cu kmers.cu embedding.cu group_by.cu
  sparse_product.cu distinct.cu)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE with_cuda)
endforeach()
