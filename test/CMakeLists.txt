include(support/catch2.cmake)

add_library(test_main OBJECT support/main.cpp)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC Catch2::Catch2 Threads::Threads cupola::cupola)

# A Catch2 program, test_NAME, whose cases CTest runs one by one.
function(add_suite name)
  cmake_parse_arguments(arg "" "SANITIZE" "SOURCES;LINK;OPTIONS" ${ARGN})
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_main ${arg_LINK})
  target_compile_options(test_${name} PRIVATE ${arg_OPTIONS})
  if(arg_SANITIZE)
    target_compile_options(test_${name} PRIVATE
      -O1 -fsanitize=${arg_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(test_${name} PRIVATE -fsanitize=${arg_SANITIZE})
  endif()
  # Catch2's exit code 4 means both "all skipped" and "four failures", so go by the text.
  catch_discover_tests(test_${name} TEST_PREFIX "${name}: " DISCOVERY_MODE PRE_TEST
    PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

# For each line `#elif defined(CASE)  // MESSAGE` of a source: compiling it with CASE defined must
# fail with MESSAGE. With no case defined it must compile, which shows that the case is to blame.
function(add_misuse_tests source)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME family)
  string(MAKE_C_IDENTIFIER "${family}_${source}" target)
  add_library(${target} OBJECT ${source})
  target_link_libraries(${target} PRIVATE with_cuda)

  set(command ${CMAKE_CXX_COMPILER} -fsyntax-only)
  if(source MATCHES "\\.cu$")
    set(command ${CUPOLA_NVCC} --extended-lambda -arch=sm_80 -c -o /dev/null)
  endif()
  set(directories $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX MATCHALL "if defined\\([A-Z_0-9]+\\) +// [^\n]+" cases "${text}")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "\\((.+)\\) +// (.+)" _ "${case}")
    set(name "misuse: ${family} ${CMAKE_MATCH_1}")
    add_test(NAME ${name} COMMAND_EXPAND_LISTS COMMAND ${command} -std=c++17 -D${CMAKE_MATCH_1}
      "-I$<JOIN:${directories},;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "(error|fatal)[^\n]*(${CMAKE_MATCH_2})")
  endforeach()
endfunction()

add_subdirectory(atomic)
add_subdirectory(grouped)
add_subdirectory(runtime)
add_subdirectory(build)

if(examples IN_LIST CUPOLA_BUILD)
  add_suite(examples SOURCES examples.cpp LINK with_cuda)
endif()
