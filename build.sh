#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: ./build.sh demo [FILE]                profile a file
       ./build.sh test [CTEST OPTIONS]       build everything and run the tests
       ./build.sh bench [NAME] [OPTIONS]     run a benchmark; by default, atomics
                                             options: --only TEXT, --csv FILE, --json FILE
       ./build.sh matrix [TOOLCHAIN...]      build the tests with other toolchains
       ./build.sh figures                    redraw docs/performance.md from docs/figures/*.csv
END
  exit 2
}

root=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=cmake/dependencies.sh
source "$root/cmake/dependencies.sh"

# build PRESET [TARGET]
build() {
  cmake -S "$root" --preset "$1" --log-level=WARNING >/dev/null
  cmake --build "$root/build/$1" --parallel "$(nproc)" --target "${2:-all}" >&2
}

command=${1:-}
shift || usage
case $command in
  demo)
    provide_compilers
    build examples profile
    exec "$root/build/examples/bin/profile" "${@-$root/LICENSE}"
    ;;
  test)
    provide_compilers
    provide_libraries
    provide_catch2
    build test
    cd "$root"
    ctest --preset test --parallel 2 "$@"
    skipped=$(grep -c '^Skip regular expression found\|^Skip Reason' build/test/Testing/Temporary/LastTest.log || true)
    echo "$skipped tests skipped for want of a GPU"
    ;;
  bench)
    name=atomics
    [[ ${1:--} == -* ]] || { name=$1 && shift; }
    provide_compilers
    provide_libraries
    build bench "bench_$name"
    exec "$root/build/bench/bin/bench_$name" "$@"
    ;;
  *) usage ;;
esac
