# shellcheck shell=bash
# Finds what development needs. What is missing goes into .deps/, from conda-forge.
# Source this with $root set to the checkout.

deps=$root/.deps
PATH=$PATH:$deps/cmake/bin:$deps/ninja/bin:$deps/cuda/bin:$deps/sass/bin
export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$deps/catch2:$deps/tbb

have() { command -v "$1" >/dev/null; }
have_header() { c++ -E -x c++ - <<<"#include <$1>" &>/dev/null; }
missing() { echo "$(basename "$0"): please install $1" >&2 && exit 1; }

# provide FOLDER DESCRIPTION PACKAGE...
provide() {
  local folder=$deps/$1 description=$2
  shift 2
  [[ -e $folder/.complete ]] && return
  have micromamba || missing "$description, or micromamba to have it fetched"
  echo "Installing $description into $folder" >&2
  micromamba create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" >&2
  touch "$folder/.complete"
}

provide_compilers() {
  have c++ || missing "a C++17 compiler, such as g++"
  have cmake || provide cmake "CMake 3.25 or later" cmake
  have ninja || provide ninja Ninja ninja
  have nvcc || provide cuda "the CUDA Toolkit" cuda-nvcc-impl cuda-nvrtc-dev cuda-version=13.0
  # The GPU at hand, or Hopper if there is none.
  export CUDAARCHS=${CUDAARCHS:-$(nvidia-smi -L &>/dev/null && echo native || echo 90)}
}

# These versions link with g++ 12 and later, where newer builds need conda's own libstdc++.
provide_libraries() {
  have_header oneapi/tbb.h || provide tbb oneTBB --no-deps tbb=2021.9 tbb-devel=2021.9
  have cuobjdump || provide sass "cuobjdump and nvdisasm" --no-deps cuda-cuobjdump=13.0 cuda-nvdisasm=13.0
}

provide_catch2() {
  # Without micromamba, CMake fetches it.
  if have micromamba && ! have_header catch2/catch_all.hpp; then
    provide catch2 Catch2 --no-deps catch2=3.6.0
  fi
}
