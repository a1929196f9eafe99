# shellcheck shell=bash
# The toolchains of `./build.sh matrix`. Source this after dependencies.sh.

# Name, then: toolkit, C++ standard, GPU of the tests, and GPUs for which every feature is compiled.
declare -A toolchains=(
  [cuda-12.0]="12.0 17 90 70;75;80;86;89;90"
  [cuda-12.9]="12.9 20 75-virtual 70;80;90;100;120"
  [cuda-13.0]="13.0 20 90 75;86;100;110;120"
  [cuda-13.2]="13.2 17 120 75;80;90;100;120"
  [clang]="12.9 20 90 70;80;90;100;120"
)

# build_with NAME [TARGET...] builds in build/NAME. With no target it builds all the tests and runs them.
build_with() {
  local name=$1 version standard gpu every_gpu toolkit options cmake=cmake
  shift
  read -r version standard gpu every_gpu <<<"${toolchains[$name]:?no such toolchain; there are ${!toolchains[*]}}"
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
