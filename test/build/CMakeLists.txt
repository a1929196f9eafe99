# Tests that build things: the headers in awkward company, the docs' snippets, and users' projects.

# Each public header alone and twice, by every compiler that it claims.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/cupola/*.*)
add_library(headers OBJECT)
target_link_libraries(headers PRIVATE with_cuda cupola::tbb)
foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER ${header} name)
  set(sources ${name}.cu)
  if(header MATCHES "\\.hpp$")
    list(APPEND sources ${name}.cpp)
  endif()
  foreach(source IN LISTS sources)
    file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n#include <${header}>\n")
    target_sources(headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${source})
  endforeach()
endforeach()

# Every feature in two files of one program, with relocatable, unoptimized device code.
add_suite(company SOURCES before_cccl.cu after_cccl.cu LINK with_cuda)
if(CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)
  set_target_properties(test_company PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  target_compile_options(test_company PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-G>)
endif()

# And for every GPU that the toolchain knows.
set(CUPOLA_EVERY_GPU "" CACHE STRING "Architectures for which to compile every feature")
if(CUPOLA_EVERY_GPU)
  add_library(every_gpu OBJECT user/main.cu algorithms.cu)
  target_link_libraries(every_gpu PRIVATE with_cuda)
  set_target_properties(every_gpu PROPERTIES CUDA_ARCHITECTURES "${CUPOLA_EVERY_GPU}")
endif()

# The usual kernels as PTX, and the assembler's report on them, for each GPU that nvcc knows.
set(architectures 75 80 86 90)
if(CUDAToolkit_VERSION VERSION_LESS 13)
  list(PREPEND architectures 70)
endif()
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100 120)
endif()
set(reports "")
foreach(sm IN LISTS architectures)
  set(nvcc ${CUPOLA_NVCC} -arch=sm_${sm} -Wno-deprecated-gpu-targets)
  add_custom_command(OUTPUT usual_${sm}.log DEPENDS usual_kernels.cu DEPFILE usual_${sm}.d
    COMMAND ${nvcc} -std=c++17 -ptx -I${PROJECT_SOURCE_DIR}/include -MD -MF usual_${sm}.d
      -MT usual_${sm}.log ${CMAKE_CURRENT_SOURCE_DIR}/usual_kernels.cu -o usual_${sm}.ptx
    COMMAND ${nvcc} -cubin -Xptxas=-v usual_${sm}.ptx -o usual_${sm}.cubin 2> usual_${sm}.log)
  list(APPEND reports usual_${sm}.log)
endforeach()
add_suite(limits SOURCES limits.cpp ${reports} LINK toolkit_headers)
list(JOIN architectures " " listed)
target_compile_definitions(test_limits PRIVATE CODE_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  ARCHITECTURES="${listed}")

# The C++ snippets of a page, as one file.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_library(snippets OBJECT)
target_link_libraries(snippets PRIVATE with_cuda cupola::tbb)
foreach(page IN LISTS pages)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} text)
  set(code "")
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    string(APPEND code "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
  if(NOT code STREQUAL "")
    cmake_path(GET page STEM name)
    file(CONFIGURE OUTPUT ${name}.cu CONTENT "@code@" @ONLY)
    target_sources(snippets PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  endif()
endforeach()

if(TARGET CUDA::nvrtc)
  add_suite(nvrtc SOURCES nvrtc.cpp LINK toolkit_headers CUDA::nvrtc)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_dir)
  target_compile_definitions(test_nvrtc PRIVATE CUPOLA_DIR="${PROJECT_SOURCE_DIR}/include"
    CCCL_DIR="${CUPOLA_CCCL_DIR}" TOOLKIT_DIR="${toolkit_dir}")
endif()

foreach(way installed archive fetched subdirectory vendored two_versions without_cuda
    languages_apart own_tbb components)
  add_test(NAME "ways in: ${way}" COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/ways_in.sh ${way})
  set_tests_properties("ways in: ${way}" PROPERTIES
    ENVIRONMENT "CUDACXX=${CUPOLA_NVCC}")
endforeach()

find_program(CUPOLA_CLANG_FORMAT clang-format REQUIRED)
add_test(NAME "format: includes sort into their groups" COMMAND bash -c
  "grep . includes.txt | sort -r | '${CUPOLA_CLANG_FORMAT}' --assume-filename=a.cu | diff - includes.txt"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
