#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: ./build.sh demo [FILE]                profile a file
       ./build.sh test [CTEST OPTIONS]       build everything and run the tests
       ./build.sh bench [NAME] [OPTIONS]     run a benchmark; by default, atomics
                                             options: --only TEXT, --csv FILE, --json FILE
       ./build.sh matrix [ROW...]            test other toolchains and hosts, the Conan package and 0.1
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
    provide_test_tools
    build test
    cd "$root"
    # One at a time, as some GPU tests need the whole card.
    # The sed leaves out the lines of tests that passed or were skipped, which results.txt keeps.
    ctest --preset test "$@" | tee build/test/results.txt |
      sed -E '/^ *Start +[0-9]+:|   Passed +[0-9.]+ sec$|\*\*\*Skipped|\(Skipped\)$|did not run:$|^$/d'
    count() { grep -cE "^ *[0-9]+/[0-9]+ Test.*$1 +[0-9.]+ sec$" build/test/results.txt; }
    echo "$(count Passed) tests passed, and $(count Skipped) were skipped for want of a GPU."
    ;;
  bench)
    name=atomics
    [[ ${1:--} == -* ]] || { name=$1 && shift; }
    provide_compilers
    provide_libraries
    build bench "bench_$name"
    exec "$root/build/bench/bin/bench_$name" "$@"
    ;;
  matrix)
    # shellcheck source=cmake/matrix.sh
    source "$root/cmake/matrix.sh"
    provide_test_tools
    (($#)) || set -- "${!toolchains[@]}" "${!hosts[@]}" conan release-0.1
    for name; do run_row "$name"; done
    ;;
  figures)
    provide_python
    "$deps/python/bin/python" "$root/bench/figures.py"
    ;;
  *) usage ;;
esac
