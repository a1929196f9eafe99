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
    run("nvcc -std=c++17 -O3 -arch=sm_90 -I'" CUPOLA_DIR "' -c a.cu");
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

/// Only libcu++'s header, or only cupola's, and `ref<T>` for its atomic_ref.
std::string prelude(const std::string& library) {
  return std::string(library == "cuda" ? "#include <cuda/atomic>"
                                       : "#include <cupola/atomic_ref.hpp>") +
         "\ntemplate <class T> using ref = " + library +
         "::atomic_ref<T, cuda::thread_scope_device>;\n";
}

/// A kernel for each operation, relaxed and seq_cst.
std::string every_operation(const std::string& library) {
  std::ostringstream source;
  source << prelude(library);
  int count = 0;
  for (const char* order : {"relaxed", "seq_cst"}) {
    for (const char* call :
         {"load(", "store(*v, ", "exchange(*v, ", "compare_exchange_strong(*v, 1, ",
          "compare_exchange_weak(*v, 1, ", "fetch_add(*v, ", "fetch_sub(*v, ", "fetch_and(*v, ",
          "fetch_or(*v, ", "fetch_xor(*v, ", "fetch_min(*v, ", "fetch_max(*v, "}) {
      source << "__global__ void k" << count++ << "(int8_t* p, int8_t* v) { "
             << (call[0] == 's' ? "" : "v[1] = ") << "ref<int8_t>(p[threadIdx.x])." << call
             << "cuda::memory_order_" << order << "); }\n";
    }
  }
  return source.str();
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
  const double byte =
      gain("every operation on a byte", every_operation("cupola"), every_operation("cuda"));
  out.summary("every operation on a byte against libcu++", byte, 1 / 1.5);
  out.summary("device, stream and event headers against cuda_runtime.h", headers, 0.5);
  out.summary("reduce_by_key against Thrust's", reduce, 2);
}

void sizes(report& out, const compiler& nvcc) {
  if (!out.begin("a kernel of relaxed calls", "count")) return;
  const auto row = [&](const std::string& type, const std::string& member, int calls = 1) {
    std::vector<double> registers;
    std::vector<double> instructions;
    for (const char* library : {"cupola", "cuda"}) {
      std::ostringstream source;
      source << prelude(library) << "__global__ void k(" << type << "* p, " << type
             << "* v, int* at) {\nauto x = v[threadIdx.x];\n";
      for (int i = 0; i < calls; ++i) {
        source << "x += ref<" << type << ">(p[at[threadIdx.x + " << 1024 * i << "]])." << member
               << "(x, cuda::memory_order_relaxed);\n";
      }
      nvcc.compile(source.str() + "v[threadIdx.x] = x; }");
      registers.push_back(
          std::stod(first_match(nvcc.run("cuobjdump -res-usage a.o"), "REG:([0-9]+)")));
      instructions.push_back(std::stod(nvcc.run("cuobjdump -sass a.o | grep ';' | grep -vc NOP")));
    }
    out.row(std::to_string(calls) + " " + type + " " + member,
            {"instructions", "libcu++ instr", "registers", "libcu++ regs"},
            {instructions[0], instructions[1], registers[0], registers[1]});
    return instructions[1] / instructions[0];
  };
  for (const char* member : {"fetch_xor", "fetch_add", "exchange"}) row("uint8_t", member);
  row("uint16_t", "fetch_max");
  for (const char* member : {"fetch_max", "fetch_add"}) row("float", member);
  row("uint32_t", "fetch_add");
  out.summary("code of twelve byte adds against libcu++", row("uint8_t", "fetch_add", 12), 1.0 / 5);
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
