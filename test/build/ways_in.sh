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
  *) exit 2 ;;
esac
