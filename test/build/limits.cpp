// Reads the kernels as they are compiled for each architecture, and holds them against its limits.

#include <cupola/detail/tuning.hpp>

#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>

#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <string>

namespace {

struct limits {
  int threads;
  int shared_bytes;
};

/// What an SM holds, from the table of compute capabilities in CUDA's programming guide.
limits limits_of(int sm) {
  const std::map<int, limits> all = {{70, {2048, 96 << 10}},  {75, {1024, 64 << 10}},
                                     {80, {2048, 164 << 10}}, {86, {1536, 100 << 10}},
                                     {90, {2048, 228 << 10}}, {100, {2048, 228 << 10}},
                                     {120, {1536, 100 << 10}}};
  return all.at(sm);
}

struct kernel {
  int threads = 0;
  int resident = 0;
  int registers = 0;
  int shared_bytes = 0;
  int spilled_bytes = 0;
};

/// The launch bounds come from the PTX, and the rest from the assembler's report on it.
std::map<std::string, kernel> read_kernels(int sm) {
  const std::string path = CODE_DIR "/usual_" + std::to_string(sm);
  std::map<std::string, kernel> kernels;
  const std::regex entry("(?:\\.entry |entry function ')(\\w+)");
  const std::pair<std::regex, int kernel::*> figures[] = {
      {std::regex("^\\.maxntid (\\d+)"), &kernel::threads},
      {std::regex("^\\.minnctapersm (\\d+)"), &kernel::resident},
      {std::regex("Used (\\d+) registers"), &kernel::registers},
      {std::regex("(\\d+) bytes smem"), &kernel::shared_bytes},
      {std::regex("(\\d+) bytes spill stores"), &kernel::spilled_bytes}};
  for (const char* extension : {".ptx", ".log"}) {
    std::ifstream file(path + extension);
    kernel* current = nullptr;
    std::smatch match;
    for (std::string line; std::getline(file, line);) {
      if (line.empty() || line[0] == '\t') continue;  // an instruction
      if (std::regex_search(line, match, entry)) current = &kernels[match[1]];
      for (const auto& [pattern, member] : figures) {
        if (current != nullptr && std::regex_search(line, match, pattern))
          current->*member = std::stoi(match[1]);
      }
    }
  }
  return kernels;
}

/// What the host gives a kernel that has several blocks on an SM. The tables of the others are
/// sized by the card itself.
int dynamic_bytes(const std::string& name, int sm) {
  const auto is = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (is("runs_kernel")) return cupola::detail::tuning_for(sm).large_tile_bytes();
  if (is("segments_kernel")) return cupola::detail::tile_bytes;
  return is("sort_tile") ? 48 << 10 : 0;
}

TEST_CASE("the blocks that a kernel asks for fit each architecture's SM, and do not spill") {
  std::istringstream architectures(ARCHITECTURES);
  for (int sm = 0; architectures >> sm;) {
    const limits most = limits_of(sm);
    const int reserved_bytes = sm >= 80 ? 1024 : 0;
    int checked = 0;
    for (const auto& [name, k] : read_kernels(sm)) {
      if (name.rfind("_ZN6cupola", 0) != 0) continue;
      CAPTURE(sm, name);
      REQUIRE(k.threads * k.resident * k.registers > 0);
      CHECK(k.resident * k.threads <= most.threads);
      CHECK(k.resident * k.threads * k.registers <= 1 << 16);
      CHECK(k.resident * (k.shared_bytes + dynamic_bytes(name, sm) + reserved_bytes) <=
            most.shared_bytes);
      // 12.0 spills a word in run lengths for sm_90, and 12.8 and 12.9 one in sort_tile for sm_100.
      CHECK(k.spilled_bytes <= (CUDART_VERSION < 13000 ? 4 : 0));
      ++checked;
    }
    CHECK(checked >= 25);
  }
}

}  // namespace
