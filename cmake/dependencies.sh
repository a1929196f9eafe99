# shellcheck shell=bash
# Finds what development needs. What is missing goes into .deps/, from conda-forge.
# Source this with $root set to the checkout.

deps=${root:?}/.deps
for tool in cmake ninja cuda sass lint conan; do PATH=$PATH:$deps/$tool/bin; done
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
  micromamba create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" >&2 ||
    missing "$description, which micromamba could not fetch"
  touch "$folder/.complete"
}

# provide_toolkit FOLDER VERSION [PACKAGE...]
provide_toolkit() { provide "$1" "the CUDA Toolkit ($2)" cuda-nvcc-impl "cuda-version=$2" "${@:3}"; }

# Sets $clang_flags. Clang wants a header of cuRAND's, and a toolkit laid out as NVIDIA's installer
# does it. The last flags make it use the machine's C++ library and not conda's.
provide_clang() {
  local toolkit=$deps/cuda-clang
  provide_linters
  provide_toolkit cuda-clang 12.9 libcurand-dev cuda-nvrtc-dev
  ln -sfn "$toolkit"/targets/*/include "$toolkit/include"
  # shellcheck disable=SC2034
  clang_flags=(--cuda-path="$toolkit" --ptxas-path="$toolkit/bin/ptxas"
    --target="$(c++ -dumpmachine)" --sysroot=/ --gcc-toolchain=/usr)
}

provide_compilers() {
  have c++ || missing "a C++17 compiler, such as g++"
  have cmake || provide cmake "CMake 3.25 or later" cmake
  have ninja || provide ninja Ninja ninja
  have nvcc || provide_toolkit cuda 13.0 cuda-nvrtc-dev
  # The GPU at hand, or Hopper if there is none.
  export CUDAARCHS=${CUDAARCHS:-$(nvidia-smi -L &>/dev/null && echo native || echo 90)}
}

# Newer builds of TBB and Catch2 need conda's own libstdc++; these link with that of g++ 12 and later.
provide_libraries() {
  have_header oneapi/tbb.h || provide tbb oneTBB --no-deps tbb=2021.9 tbb-devel=2021.9
  have cuobjdump || provide sass "cuobjdump and nvdisasm" --no-deps cuda-cuobjdump=13.0 cuda-nvdisasm=13.0
}

provide_test_tools() {
  provide_compilers
  provide_libraries
  have clang-format || provide_linters clang-format
  # Without micromamba, CMake fetches it.
  if have micromamba && ! have_header catch2/catch_all.hpp; then
    provide catch2 Catch2 --no-deps catch2=3.6.0
  fi
}

# Pinned, since each version has opinions of its own. Clang 22 also compiles CUDA, given CMake 4.
provide_linters() { provide lint "${1:-clang 22 and its tools}" clangxx=22 clang-tools=22 cmake=4; }
provide_python() { provide python "Python with matplotlib, ruff and mypy" matplotlib-base ruff mypy; }
provide_checkers() {
  provide_python
  provide cusparse "cuSPARSE's header" --no-deps libcusparse-dev=12.5
  provide checkers "shellcheck and actionlint" shellcheck actionlint
}
