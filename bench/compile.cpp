// What cupola costs the compiler and the kernel: time, registers and code. It needs no GPU.

#include "machine.hpp"
#include "report.hpp"

#include <unistd.h>

#include <filesystem>
#include <regex>
#include <sstream>

namespace bench {
namespace {

class compiler {
 public:
  compiler() { std::filesystem::create_directory(folder_); }
  compiler(const compiler&) = delete;
  compiler& operator=(const compiler&) = delete;
  ~compiler() { std::filesystem::remove_all(folder_); }

  /// Returns what the command printed.
  std::string run(const std::string& command) const {
    const std::string line =
        "cd '" + folder_.string() + "' && PATH='" TOOLS_DIR "':$PATH && " + command + " > output";
    if (std::system(line.c_str()) != 0) throw std::runtime_error("failed: " + command);
    std::ostringstream text;
    text << std::ifstream(folder_ / "output").rdbuf();
    return text.str();
  }

  void compile(const std::string& source) const {
    std::ofstream(folder_ / "a.cu") << source << '\n';
    run("nvcc -std=c++17 -O3 -DNDEBUG -arch=sm_90 -I'" CUPOLA_DIR "' -c a.cu");
  }

  contender timer(const char* name, const std::string& source) const {
    return {name, [=] { return host_microseconds([&] { compile(source); }) / 1000; }};
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("cupola-bench-" + std::to_string(getpid()));
};

std::string first_match(const std::string& text, const char* pattern) {
  std::smatch match;
  if (!std::regex_search(text, match, std::regex(pattern))) {
    throw std::runtime_error(std::string("found no ") + pattern);
  }
  return match[1];
}

void times(report& out, const compiler& nvcc) {
  if (!out.begin("compile time", "ms")) return;
  const auto gain = [&](const char* label, const std::string& ours, const std::string& theirs) {
    const auto row = out.row(label, {nvcc.timer("cupola", ours), nvcc.timer("peer", theirs)},
                             std::chrono::seconds(20), 7);
    return row[1] / row[0];
  };
  const std::string call =
      "void f(int* k, float* v, int n) { REDUCE, k, k + n, v, k + n, v + n); }";
  const double headers =
      gain("event.hpp; cuda_runtime.h", "#include <cupola/event.hpp>", "#include <cuda_runtime.h>");
  gain("atomic_ref.hpp; cuda/atomic", "#include <cupola/atomic_ref.hpp>", "#include <cuda/atomic>");
  const double reduce = gain(
      "one reduce_by_key; Thrust's",
      "#include <cupola/reduce_by_key.cuh>\n#define REDUCE cupola::reduce_by_key(nullptr\n" + call,
      "#include <thrust/execution_policy.h>\n#include <thrust/reduce.h>\n#define REDUCE "
      "thrust::reduce_by_key(thrust::device\n" +
          call);
  out.summary("device, stream and event headers against cuda_runtime.h", headers, 0.5);
  out.summary("reduce_by_key against Thrust's", reduce, 2);
}

void sizes(report& out, const compiler& nvcc) {
  if (!out.begin("a kernel with one relaxed call", "count")) return;
  const std::pair<std::string, std::string> calls[] = {
      {"uint8_t", "fetch_xor"},  {"uint8_t", "fetch_add"}, {"uint8_t", "exchange"},
      {"uint16_t", "fetch_max"}, {"float", "fetch_max"},   {"float", "fetch_add"},
      {"uint32_t", "fetch_add"}};
  for (const auto& [type, member] : calls) {
    std::vector<double> registers;
    std::vector<double> instructions;
    for (const char* library : {"cupola", "cuda"}) {
      std::ostringstream source;
      source << "#include <cupola/atomic_ref.hpp>\n__global__ void k(" << type << "* p, " << type
             << "* v) { v[threadIdx.x] = " << library << "::atomic_ref<" << type
             << ", cuda::thread_scope_device>(p[threadIdx.x])." << member
             << "(v[threadIdx.x], cuda::memory_order_relaxed); }";
      nvcc.compile(source.str());
      registers.push_back(
          std::stod(first_match(nvcc.run("cuobjdump -res-usage a.o"), "REG:([0-9]+)")));
      instructions.push_back(std::stod(nvcc.run("cuobjdump -sass a.o | grep ';' | grep -vc NOP")));
    }
    out.row(std::string(type).append(" ").append(member),
            {"registers", "libcu++ regs", "instructions", "libcu++ instr"},
            {registers[0], registers[1], instructions[0], instructions[1]});
  }
}

void all_tables(report& out) {
  const compiler nvcc;
  out.describe("nvcc " + first_match(nvcc.run("nvcc --version"), "release ([0-9.]+)") +
               " for sm_90 on " + describe_cpu());
  times(out, nvcc);
  sizes(out, nvcc);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
