// reduce_by_index and histogram on a stream, beside CUB, atomics and the floor that memory
// bandwidth sets. Every contender clears its table inside the timing, and cupola is handed no
// memory.

#include "index/workbench.cuh"

namespace bench {
namespace {

void all_tables(report& out) {
  workbench bench(out);
  histogram_tables(bench);
  sums_tables(bench);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
