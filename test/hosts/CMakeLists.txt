# The tests that need only a C++ compiler and CUDA's headers, as a project of their own, for hosts
# other than x86-64 Linux. `par` runs on plain threads.
cmake_minimum_required(VERSION 3.25)
project(hosts LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
enable_testing()

find_package(Threads REQUIRED)
include(../support/catch2.cmake)
add_subdirectory(../.. cupola)

set(CUDA_HEADERS "" CACHE PATH "The include folder of a CUDA toolkit, for any platform")
add_library(settings INTERFACE)
target_link_libraries(settings INTERFACE cupola::cupola Catch2::Catch2WithMain Threads::Threads)
target_include_directories(settings INTERFACE .. ../grouped/plain_threads)
target_include_directories(settings SYSTEM INTERFACE ${CUDA_HEADERS} ${CUDA_HEADERS}/cccl)
if(MSVC)
  target_compile_options(settings INTERFACE /permissive- /bigobj)
else()
  # -Wpedantic finds the extensions that MSVC lacks.
  target_compile_options(settings INTERFACE -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror
    $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>)
endif()

# One test for each program, since an emulator is slow to start.
function(add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE settings)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_program(atomics ../atomic/host.cpp ../atomic/interface.cpp)
add_program(by_key ../grouped/conformance.cpp)
add_program(by_index ../grouped/index_conformance.cpp ../grouped/index_cpu.cpp)
add_program(sums ../grouped/sums.cpp ../grouped/stand_ins.cpp)
# It has hundreds of types, so -O2 is slow. At -O0, its functions overflow MinGW's object format.
target_compile_options(sums PRIVATE -O1)

# Every header for the host, after the macros of <windows.h>.
if(WIN32)
  file(GLOB headers CONFIGURE_DEPENDS ${cupola_SOURCE_DIR}/include/cupola/*.hpp)
  list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
  string(CONCAT code "#include <windows.h>\n" ${headers})
  file(CONFIGURE OUTPUT after_windows.cpp CONTENT "${code}")
  add_library(after_windows OBJECT ${CMAKE_CURRENT_BINARY_DIR}/after_windows.cpp)
  target_link_libraries(after_windows PRIVATE settings)
endif()
