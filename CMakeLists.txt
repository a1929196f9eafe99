cmake_minimum_required(VERSION 3.25)

# No language and no VERSION here: either would set cache variables of a project that includes this.
project(cupola LANGUAGES NONE)

add_library(cupola INTERFACE)
add_library(cupola::cupola ALIAS cupola)
target_include_directories(cupola INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# CMake refuses a feature of a language that the project has enabled, but not in the user's folder.
target_compile_features(cupola INTERFACE
  $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17> $<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>)

add_library(cupola_tbb INTERFACE)
add_library(cupola::tbb ALIAS cupola_tbb)
set_target_properties(cupola_tbb PROPERTIES EXPORT_NAME tbb)
target_link_libraries(cupola_tbb INTERFACE cupola TBB::tbb)

if(PROJECT_IS_TOP_LEVEL)
  enable_language(CXX)
  set(CUPOLA_BUILD "" CACHE STRING "What to build, if anything: any of examples;test;bench")
endif()

include(cmake/cupola-tbb.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  cupola_find_tbb_last()
elseif(CUPOLA_BUILD)
  cupola_find_tbb()
endif()

if(PROJECT_IS_TOP_LEVEL OR CUPOLA_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND CUPOLA_BUILD)
  include(cmake/develop.cmake)
  foreach(part IN LISTS CUPOLA_BUILD)
    add_subdirectory(${part})
  endforeach()
endif()
