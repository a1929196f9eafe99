# A user's project. WAY says how it gets cupola, and FROM where from.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
option(WITH_CUDA "" ON)
if(WITH_CUDA)
  enable_language(CUDA)
endif()
set(CMAKE_CXX_STANDARD 11)  # linking cupola must raise these
set(CMAKE_CUDA_STANDARD 14)

get_cmake_property(cached_before CACHE_VARIABLES)
if(WAY STREQUAL package)
  find_package(cupola 0.1 CONFIG REQUIRED PATHS ${FROM} NO_DEFAULT_PATH)
elseif(WAY STREQUAL git)
  include(FetchContent)
  FetchContent_Declare(cupola GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(cupola)
else()
  add_subdirectory(${FROM} cupola)

  get_cmake_property(added CACHE_VARIABLES)
  list(REMOVE_ITEM added ${cached_before})
  list(FILTER added EXCLUDE REGEX "^cupola_")  # project() sets these
  get_directory_property(built DIRECTORY ${FROM} SUBDIRECTORIES)
  get_target_property(options cupola::cupola INTERFACE_COMPILE_OPTIONS)
  if(added OR built OR options)
    message(FATAL_ERROR "cupola intruded: ${added} ${built} ${options}")
  endif()
endif()

add_executable(with_seq host.cpp)
target_link_libraries(with_seq PRIVATE cupola::cupola)

add_executable(with_par host.cpp)
target_compile_definitions(with_par PRIVATE WITH_TBB)
target_link_libraries(with_par PRIVATE cupola::tbb)

if(WITH_CUDA)
  add_executable(with_cuda main.cu)
  target_link_libraries(with_cuda PRIVATE cupola::cupola)
endif()
