// Runs the examples, which are built beside this program.

#include "support/gpu.hpp"
#include "support/process.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

support::outcome run(const std::string& example, const std::string& arguments = "",
                     const std::string& environment = "") {
  const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename(example);
  return support::run_shell(environment + " '" + program.string() + "' " + arguments);
}

/// The profile of `content`, on the host and then on whatever the machine has. Spaces are squeezed.
std::string profile_of(const std::string& content) {
  const std::string environment = GENERATE("CUDA_VISIBLE_DEVICES=", "");
  const fs::path file = fs::temp_directory_path() / ("crème brûlée " + std::to_string(getpid()));
  std::ofstream(file, std::ios::binary) << content;
  auto [status, output] = run("profile", "'" + file.string() + "'", environment);
  fs::remove(file);
  CHECK(status == 0);
  CHECK_THAT(output, ContainsSubstring(file.string()) && ContainsSubstring("match a plain loop"));
  CHECK_THAT(output, ContainsSubstring(
                         environment.empty() && !cupola::devices.empty() ? "GPU 0: " : "No GPU ("));
  output.erase(std::unique(output.begin(), output.end(),
                           [](char a, char b) { return a == ' ' && b == ' '; }),
               output.end());
  return output;
}

TEST_CASE("the profile counts, escapes and finds runs") {
  std::string text;
  for (int i = 0; i < 300; ++i) text += "\"\xe9\n";
  const std::string output = profile_of(text + "zzzz");
  CHECK_THAT(output,
             ContainsSubstring(R"("\"\xe9\n" 300)") && ContainsSubstring("\"z\" 4 at offset 900"));
}

TEST_CASE("the profile of an empty file is empty") {
  CHECK_THAT(profile_of(""),
             ContainsSubstring("sequences: none") && ContainsSubstring("runs: none"));
}

TEST_CASE("the profile of a large file shows progress, and joins its pieces") {
  CHECK_THAT(profile_of("x" + std::string(17 << 20, '\0')),
             ContainsSubstring("17 MiB read") && ContainsSubstring(R"("\x00\x00\x00" 17825790)") &&
                 ContainsSubstring(R"("\x00" 17825792 at offset 1)"));
}

TEST_CASE("the profile of a missing file or a folder is an error") {
  const std::string path = GENERATE("/no/such/file", "/");
  const support::outcome result = run("profile", path);
  CHECK(result.status == 1);
  CHECK_THAT(result.output, ContainsSubstring("error: cannot read " + path + ": "));
}

TEST_CASE("the profile counts sequences that are common without being neighbours") {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += "abbbb";
  CHECK_THAT(profile_of(text),
             ContainsSubstring(R"("bbb" 200000)") && ContainsSubstring(R"("abb" 100000)"));
}

TEST_CASE("the profile fails if its output cannot be written") {
  const support::outcome result = run("profile", "/dev/null >/dev/full");
  CHECK(result.status == 1);
  CHECK_THAT(result.output, ContainsSubstring("error: cannot write the profile: "));
}

TEST_CASE("the device listing runs on any machine") {
  const support::outcome result = run("devices");
  CHECK(result.status == 0);
  CHECK_THAT(result.output,
             ContainsSubstring(cupola::devices.empty() ? "No GPU: " : "multiprocessors"));
}

TEST_CASE("the other examples print what they should") {
  support::require_gpu();
  const std::pair<std::string, std::string> examples[] = {
      {"time_kernel", "mean of 100: "},
      {"pipeline", "the sum of 0 to 8388607 is 35184367894528\n"},
      {"kmers", "GATTACAGATTC occurs 1000"},
      {"distinct", "about 1.0 million distinct users in 10000000 visits\n"},
      {"embedding", "word 0: 256\nword 1: 0.25\nword 4: 0\n"},
      {"group_by",
       "shop 3: 30 items, at most 20 at once, priced 3 to 4\nshop 7: 600 items, at most 250 at "
       "once, priced 0.5 to 2\nshop 9: 1 "},
      {"sparse_product", "y[0] = 1000000\ny[1] = 1\ny[2] = 2\ny[3] = 3\ny[4] = 0\n"}};
  for (const auto& [name, expected] : examples) {
    const support::outcome result = run(name);
    CHECK(result.status == 0);
    CHECK_THAT(result.output, ContainsSubstring(expected));
  }
}

TEST_CASE("the examples stay right at larger sizes, and at ones that fill no whole block") {
  support::require_gpu();
  const std::string examples[][3] = {
      {"time_kernel", "167772161", "mean of 100: "},
      {"pipeline", "83886081", "the sum of 0 to 83886080 is 3518437250826240\n"},
      {"sparse_product", "10000001", "y[0] = 10000001\n"},
      {"kmers", "40000000", "GATTACAGATTC occurs 10000"},
      {"distinct", "100000001", "about 1.0 million distinct"},
      {"embedding", "16384", "word 0: 1024\n"},
      {"embedding", "163840", "word 0: 10240\nword 1: 1\n"}};
  for (const auto& [name, size, expected] : examples) {
    const support::outcome result = run(name, size);
    CHECK(result.status == 0);
    CHECK_THAT(result.output, ContainsSubstring(expected));
  }
}

}  // namespace
