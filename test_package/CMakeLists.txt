cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(cupola CONFIG REQUIRED)
add_executable(user ../test/build/user/host.cpp)
target_link_libraries(user PRIVATE cupola::cupola)
