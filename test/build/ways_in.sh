#!/usr/bin/env bash
# Gets cupola in one of the ways that users do, outside the checkout, then builds and runs a program.
set -euxo pipefail

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir source
cp -r "$here"/../../{CMakeLists.txt,LICENSE,cmake,include} source
cp -r "$here/user" .

# As on a machine that has no Catch2 and no network.
configure_cupola() {
  cmake -S source -B cupola -G Ninja -DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON -DFETCHCONTENT_FULLY_DISCONNECTED=ON
}

# run_user WAY FROM [CMAKE OPTIONS]
run_user() {
  cmake -S user -B build -G Ninja -DWAY="$1" -DFROM="$2" "${@:3}"
  cmake --build build
  for program in build/with_*; do "$program"; done
}

install_cupola() {
  configure_cupola
  cmake --install cupola --prefix prefix
}

# configure_project LANGUAGES, with the rest of project/CMakeLists.txt on the standard input.
configure_project() {
  mkdir -p project
  { echo "cmake_minimum_required(VERSION 3.25)" && echo "project(app $1)" && cat; } >project/CMakeLists.txt
  cmake -S project -B "build $1" -G Ninja -Dcupola_ROOT="$PWD/prefix"
}

getters=("find_package(cupola 0.2 CONFIG REQUIRED)" "add_subdirectory(../source cupola)")

case $1 in
  installed)
    configure_cupola
    cmake --install cupola --prefix first
    mv first "moved prefix"
    rm -r source cupola
    run_user package "$PWD/moved prefix"
    ;;
  archive)
    configure_cupola
    cmake --build cupola --target package
    tar xf cupola/cupola-*.tar.gz
    rm -r source cupola
    run_user package "$(echo "$PWD"/cupola-*)"
    ;;
  fetched)
    git -C source init --quiet --initial-branch=main
    git -C source add .
    git -C source -c user.name=test -c user.email=test@example.com commit --quiet --message=copy
    run_user git "file://$PWD/source"
    ;;
  subdirectory)
    run_user subdirectory "$PWD/source"
    ;;
  vendored)
    # Before 12.8 nvcc's default GPU is older than any that has these atomics.
    "$CUDACXX" -arch=sm_75 -I source/include user/main.cu -o program
    ./program
    ;;
  two_versions)
    cp -r source/include other
    sed -i 's/VERSION_MINOR [0-9]*$/VERSION_MINOR 99/' other/cupola/version.hpp
    c++ -std=c++17 -c -I source/include user/host.cpp -o one.o
    c++ -std=c++17 -c -I other -Dmain=other_main user/host.cpp -o two.o
    c++ one.o two.o -o program
    ./program
    # The two copies share no symbol of cupola's.
    symbols() { nm --defined-only --extern-only "$1" | grep -o '_ZN.\?6cupola.*' | sort; }
    [[ -n $(symbols one.o) && -z $(comm -12 <(symbols one.o) <(symbols two.o)) ]]
    ;;
  without_cuda)
    CUDACXX=/no/such/nvcc run_user subdirectory "$PWD/source" -DWITH_CUDA=OFF
    # No CUDA header was read.
    [[ $(ninja -C build -t deps) == *reduce_by_key.hpp* && $(ninja -C build -t deps) != *cuda_runtime* ]]
    ;;
  languages_apart)
    install_cupola
    mkdir -p project/inner
    for language in CXX CUDA; do
      echo 'static_assert(__cplusplus >= 201703L, ""); int main() {}' >project/$language.cpp
      cat >project/$language.cmake <<END
set(CMAKE_${language}_STANDARD 14)
add_executable(with_$language \${PROJECT_SOURCE_DIR}/$language.cpp)
set_source_files_properties(\${PROJECT_SOURCE_DIR}/$language.cpp PROPERTIES LANGUAGE $language)
target_link_libraries(with_$language PRIVATE cupola::cupola)
END
    done
    for languages in "CXX CUDA" "CUDA CXX"; do
      read -r outer inner <<<"$languages"
      printf '%s\n' "enable_language($inner)" "include(../$inner.cmake)" >project/inner/CMakeLists.txt
      for getter in "${getters[@]}"; do
        printf '%s\n' "$getter" "add_subdirectory(inner)" "include($outer.cmake)" | configure_project "$outer"
        cmake --build "build $outer"
      done
    done
    ;;
  own_tbb)
    # The project gets a TBB after cupola: a vendored one, an imported one, or none of its own.
    install_cupola
    mkdir -p project
    echo 'int main() {}' >project/main.cpp
    mine='INTERFACE_COMPILE_DEFINITIONS OWN_TBB'
    for getter in "${getters[@]}"; do
      for tbb in "add_library(tbb INTERFACE);set_property(TARGET tbb PROPERTY $mine);add_library(TBB::tbb ALIAS tbb)" \
        "add_library(TBB::tbb INTERFACE IMPORTED);set_property(TARGET TBB::tbb PROPERTY $mine)" ""; do
        printf '%s\n' "$getter" "${tbb//;/$'\n'}" "add_executable(app main.cpp)" \
          "target_link_libraries(app PRIVATE cupola::tbb)" | configure_project CXX
        grep "${tbb:+OWN_TBB}" "build CXX/build.ninja" >/dev/null
        [[ $(<"build CXX/CMakeCache.txt") != *TBB_DIR* ]]
      done
    done
    ;;
  components)
    install_cupola
    configure_project CXX <<'END'
find_package(cupola CONFIG COMPONENTS tbbb)
set(with_a_typo ${cupola_FOUND})
set(CMAKE_DISABLE_FIND_PACKAGE_TBB ON)
find_package(cupola CONFIG COMPONENTS tbb)
set(without_tbb ${cupola_FOUND})
set(CMAKE_DISABLE_FIND_PACKAGE_TBB OFF)
find_package(cupola CONFIG REQUIRED COMPONENTS cupola tbb OPTIONAL_COMPONENTS other)
if(with_a_typo OR without_tbb OR cupola_other_FOUND OR NOT cupola_tbb_FOUND)
  message(FATAL_ERROR "a component was misreported")
endif()
END
    ;;
  *) exit 2 ;;
esac
