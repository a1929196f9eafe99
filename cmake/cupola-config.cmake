include(${CMAKE_CURRENT_LIST_DIR}/cupola-targets.cmake)

# Only those who link cupola::tbb need it.
if(NOT TARGET TBB::tbb)
  find_package(TBB CONFIG QUIET)
endif()
