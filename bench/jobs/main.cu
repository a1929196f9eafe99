// Whole jobs, each beside the best that a user would otherwise pick, a few hand-written lines
// included. The inputs are made up, with the skew of real ones. Clearing an output is part of the
// job.

#include "jobs/jobs.cuh"

int main(int argc, char** argv) {
  return bench::run(argc, argv, [](bench::report& out) {
    bench::workbench tools(out);
    bench::counting_jobs(tools);
    bench::summing_jobs(tools);
    bench::sorted_jobs(tools);
  });
}
