// Without exceptions, seq works as usual, and misuse aborts with its message. No file of this
// program may use cupola with exceptions, or the linker could pick its functions.

#include "support/process.hpp"

#include <catch2/catch_test_macros.hpp>

#include <csignal>
#include <string>
#include <utility>

int call_without_exceptions(const std::string& mistake);

const support::scenario calls("calls", call_without_exceptions);

TEST_CASE("seq works without exceptions") {
  const support::outcome result = calls.run();
  CHECK(result.status == 0);
  CHECK(result.output == "3 2 6 7 2\n");
}

TEST_CASE("without exceptions, misuse aborts with its message") {
  for (const auto& [mistake, message] :
       {std::pair("range", "cupola::reduce_by_key: keys_last is before keys_first"),
        {"overlap", "cupola::run_length_encode: counts_out starts inside keys_out"},
        {"init", "cupola::exclusive_scan_by_key: init does not fit"},
        {"bins", "cupola::histogram: even_bins needs low < high"},
        {"offsets", "cupola::segmented_reduce: the offsets go down"}}) {
    const support::outcome result = calls.run(mistake);
    CAPTURE(result.output);
    CHECK(result.status == 128 + SIGABRT);
    CHECK(result.output.find(message) == 0);  // and not after a line about an uncaught exception
  }
}
