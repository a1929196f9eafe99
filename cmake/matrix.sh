# shellcheck shell=bash
# The toolchains of `./build.sh matrix`. Source this after dependencies.sh.

# Name, then: toolkit, C++ standard, GPU of the tests, and GPUs for which every feature is compiled.
declare -A toolchains=(
  [cuda-12.0]="12.0 17 90 70;75;80;86;89;90"
  [cuda-12.9]="12.9 20 75-virtual 70;80;90;100;120"
  [cuda-13.0]="13.0 20 90 75;86;100;110;120"
  [cuda-13.2]="13.2 17 120 75;80;90;100;120"
  [cuda-13.3]="13.3 20 120 75;80;90;100;120"
  [clang]="12.9 20 90 70;80;90;100;120"
)

# Other hosts, for test/hosts. Name, then: toolkit, system, processor, compiler, emulator, and flags.
# Later versions of libcu++ need timespec_get, which the C runtime of Debian's MinGW lacks.
declare -A hosts=(
  [aarch64]="13.0 Linux aarch64 aarch64-linux-gnu-g++ qemu-aarch64;-L;/usr/aarch64-linux-gnu"
  [mingw]="12.0 Windows AMD64 x86_64-w64-mingw32-g++-posix wine -static"
  [mingw-as-msvc]="12.0 Windows AMD64 x86_64-w64-mingw32-g++-posix wine -static -DCUPOLA_MSVC=1"
)

# build_with NAME [TARGET...] builds in build/NAME. With no target it builds all the tests and runs them.
build_with() {
  local name=$1 version standard gpu every_gpu toolkit options cmake=cmake
  shift
  read -r version standard gpu every_gpu <<<"${toolchains[$name]:?no such toolchain; there are ${!toolchains[*]} ${!hosts[*]} conan release-0.1}"
  if [[ $name == clang ]]; then
    provide_clang
    cmake=${deps:?}/lint/bin/cmake toolkit=$deps/cuda-clang
    options=(-DCMAKE_CUDA_COMPILER="$deps/lint/bin/clang++" -DCMAKE_CUDA_FLAGS="${clang_flags[*]:?}")
  else
    provide_toolkit "$name" "$version"
    toolkit=$deps/$name
    options=(-DCMAKE_CUDA_COMPILER="$toolkit/bin/nvcc")
  fi
  "$cmake" -S "${root:?}" -B "$root/build/$name" --preset test --log-level=WARNING "${options[@]}" \
    -DCUPOLA_BUILD="examples;test" -DCUDAToolkit_ROOT="$toolkit" -DCUPOLA_EVERY_GPU="$every_gpu" \
    -DCMAKE_CUDA_ARCHITECTURES="$gpu" -DCMAKE_{CXX,CUDA}_STANDARD="$standard" >/dev/null
  "$cmake" --build "$root/build/$name" --parallel "$(nproc)" --target "${@:-all}" -- -k 0
  (($#)) || ctest --test-dir "$root/build/$name" --output-on-failure --progress
}

# test_on NAME cross-compiles the host tests in build/NAME, and runs them under an emulator.
test_on() {
  local folder=$root/build/$1 version system processor compiler emulator flags
  read -r version system processor compiler emulator flags <<<"${hosts[$1]}"
  have "$compiler" || missing "$compiler"
  have "${emulator%%;*}" || missing "${emulator%%;*}"
  provide_toolkit "cuda-$version" "$version"
  cmake -S "$root/test/hosts" -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_SYSTEM_NAME="$system" -DCMAKE_SYSTEM_PROCESSOR="$processor" \
    -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_FLAGS="-O2 $flags" \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$emulator" -DCUDA_HEADERS="$(echo "$deps/cuda-$version"/targets/*/include)" \
    -DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON -DFETCHCONTENT_SOURCE_DIR_CATCH2="${CATCH2_SOURCE:-}" >/dev/null
  cmake --build "$folder" --parallel "$(nproc)" -- -k 0
  WINEPREFIX=$root/build/wine WINEDEBUG=-all ctest --test-dir "$folder" --output-on-failure
}

# Makes the Conan package in a cache of its own, and builds and runs test_package against it.
test_conan() {
  have conan || provide conan "Conan 2" "conan>=2"
  CONAN_HOME=$root/build/conan conan profile detect --exist-ok
  CONAN_HOME=$root/build/conan conan create "$root" --no-remote -s compiler.cppstd=17 \
    -c tools.cmake.cmaketoolchain:user_presets= -c tools.cmake.cmake_layout:test_folder="$root/build/conan/test"
}

# Builds the examples and the docs' snippets of release 0.1 against today's headers, in build/release-0.1.
test_release() {
  local folder=$root/build/release-0.1
  mkdir -p "$folder/source"
  git -C "$root" archive 72650cc -- ':!include' | tar -C "$folder/source" -x
  ln -sfn "$root/include" "$folder/source/include"
  cmake -S "$folder/source" -B "$folder" -G Ninja --log-level=WARNING -DCUPOLA_BUILD="examples;test" >/dev/null
  cmake --build "$folder" --parallel "$(nproc)" --target examples/all snippets test_examples
  "$folder/bin/test_examples"
}

# run_row NAME
run_row() {
  if [[ $1 == conan ]]; then
    test_conan
  elif [[ $1 == release-0.1 ]]; then
    test_release
  elif [[ -v hosts[$1] ]]; then
    test_on "$1"
  else
    build_with "$1"
  fi
}
