// Reads the PTX and SASS of each operation: instruction, order, scope, and where the fences are.

#include "support/process.hpp"

#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace {

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

bool is_fence(const std::string& line) { return has(line, "fence.") || has(line, "membar"); }
bool is_return(const std::string& line) { return line == "ret;"; }
bool is_atomic(const std::string& line) {
  return has(line, ".relaxed.") || (has(line, ".acquire.") && !is_fence(line));
}

using condition = std::function<bool(const std::string&)>;

struct kernel {
  std::string type;
  std::string operation;
  std::string order;
  std::string scope;
  std::vector<std::string> lines;

  std::vector<std::string> where(const condition& holds) const {
    std::vector<std::string> found;
    std::copy_if(lines.begin(), lines.end(), std::back_inserter(found), holds);
    return found;
  }

  std::vector<std::size_t> successors(std::size_t at) const {
    const std::string& line = lines[at];
    if (is_return(line)) return {};
    if (!has(line, "bra") || !has(line, "$L")) return {at + 1};
    const std::size_t start = line.find("$L");
    const std::string label = line.substr(start, line.find(';') - start) + ":";
    const auto target =
        static_cast<std::size_t>(std::find(lines.begin(), lines.end(), label) - lines.begin());
    if (line[0] == '@') return {target, at + 1};
    return {target};
  }

  /// The lines that can run after line `from`, on paths that do not go through a `barrier`.
  std::set<std::size_t> reach(std::size_t from, const condition& barrier) const {
    std::set<std::size_t> seen;
    for (std::vector<std::size_t> open = successors(from); !open.empty();) {
      const std::size_t at = open.back();
      open.pop_back();
      if (at >= lines.size() || barrier(lines[at]) || !seen.insert(at).second) continue;
      for (const std::size_t next : successors(at)) open.push_back(next);
    }
    return seen;
  }

  bool reaches_unfenced(std::size_t from, const condition& goal) const {
    const std::set<std::size_t> after = reach(from, is_fence);
    return std::any_of(after.begin(), after.end(), [&](std::size_t at) { return goal(lines[at]); });
  }

  bool is_in_a_loop(std::size_t at) const {
    return reach(at, [](const std::string&) { return false; }).count(at) != 0;
  }
};

/// The lines of each kernel, with those of a function that it calls in the place of the call.
std::vector<kernel> read_ptx(const std::string& name) {
  std::vector<kernel> kernels;
  std::map<std::string, std::vector<std::string>> functions;
  std::vector<std::string> preamble;
  std::vector<std::string>* current = &preamble;
  std::ifstream file(CODE_DIR "/" + name);
  for (std::string line; std::getline(file >> std::ws, line);) {
    if (has(line, ".entry ")) {
      kernel& next = kernels.emplace_back();
      std::istringstream title(line.substr(line.find(".entry ") + 7));
      std::getline(title, next.type, 'X');
      std::getline(title, next.operation, 'X');
      std::getline(title, next.order, 'X');
      std::getline(title, next.scope, '(');
      current = &next.lines;
    } else if (has(line, ".func ")) {
      const std::size_t start = line.find("_Z");
      current = &functions[line.substr(start, line.find('(', start) - start)];
    }
    current->push_back(line);
  }
  for (kernel& k : kernels) {
    for (const std::string& line : std::exchange(k.lines, {})) {
      const auto called = functions.find(line.substr(0, line.find(',')));
      if (called == functions.end()) {
        k.lines.push_back(line);
        continue;
      }
      const std::string back = "$L_back_" + std::to_string(k.lines.size());
      for (const std::string& inner : called->second)
        k.lines.push_back(is_return(inner) ? "bra " + back + ";" : inner);
      k.lines.push_back(back + ":");
    }
  }
  REQUIRE(kernels.size() > 250);
  return kernels;
}

void for_each_kernel(const std::function<void(const kernel&)>& check) {
  for (const char* file : {"sm_80.ptx", "sm_90.ptx"}) {
    for (const kernel& k : read_ptx(file)) {
      CAPTURE(file, k.type, k.operation, k.order, k.scope);
      check(k);
    }
  }
}

/// Whether the paths for other spaces stay in the PTX, for the assembler to drop.
constexpr bool keeps_every_space = CUDART_VERSION < 12040;

/// The ends of the atomic instructions that an operation may use; it must use the first.
std::vector<std::string> instructions_for(const kernel& k) {
  const std::string width = k.type.substr(1);
  const bool narrow = width == "8" || width == "16";
  const std::string word = narrow ? "32" : width;
  if (k.operation == "load" || k.operation == "store") {
    return {(narrow ? "global.u" : "global.b") + width};
  }
  if (k.operation == "store_or") return {"global.or.b" + word + " ["};
  if (has(k.operation, "bit_")) return {"global." + k.operation.substr(4) + ".b" + word + " %"};
  if (k.type == "f32" && k.operation == "add")
    return {"add.f32", "or.b32", "cas.b32", "ld.relaxed"};
  if (k.type == "f32") return {"max.s32", "min.u32", "or.b32", "cas.b32"};
  if (narrow && k.type != "f16" && (k.operation == "add" || k.operation == "sub")) {
    return {"cas.b32", "ld.relaxed", "add.u32"};
  }
  if (k.type == "f16" && keeps_every_space) return {"cas.b32", "ld.relaxed", "add.noftz.f16 "};
  if (narrow) return {"cas.b32", "ld.relaxed"};
  if (has(k.operation, "cas")) return {"cas.b" + word};
  if (k.operation == "exch") return {"exch.b" + word};
  return {(k.operation == "max" ? "max.u" : "add.u") + word};
}

TEST_CASE("each operation uses its instructions, and one alone where that will do") {
  for_each_kernel([](const kernel& k) {
    std::vector<std::string> allowed = instructions_for(k);
    if (keeps_every_space && k.type == "u64") {  // the swaps for another block's shared memory
      allowed.insert(allowed.end(), {"cas.b64", "global.b64"});
    }
    const std::vector<std::string> used = k.where([](const std::string& line) {
      return is_atomic(line) && (!keeps_every_space || has(line, ".global"));
    });
    CHECK_FALSE(k.where([&](const std::string& line) {
                   return is_atomic(line) && has(line, allowed[0]);
                 }).empty());
    if (allowed.size() == 1) CHECK(used.size() == 1);
    for (const std::string& line : used) {
      CAPTURE(line);
      CHECK(std::any_of(allowed.begin(), allowed.end(),
                        [&](const std::string& end) { return has(line, end); }));
    }
  });
}

TEST_CASE(
    "each access and fence has the scope asked for, but a shared word at least the device's") {
  const std::map<std::string, std::string> scopes = {
      {"block", ".cta"}, {"device", ".gpu"}, {"system", ".sys"}};
  for_each_kernel([&](const kernel& k) {
    const bool narrow = k.type == "u8" || has(k.type, "16");
    const bool widens =
        narrow && k.scope == "block" && k.operation != "load" && k.operation != "store";
    for (const std::string& line : k.lines) {
      if (is_fence(line)) CHECK(has(line, scopes.at(k.scope)));
      // A narrow compare-exchange takes its first guess from the SM's cache.
      if (narrow && has(k.operation, "cas") && has(line, "ld.relaxed.cta")) continue;
      if (is_atomic(line)) CHECK(has(line, scopes.at(widens ? "device" : k.scope)));
    }
  });
}

TEST_CASE("every path has the order asked for, and no more") {
  for_each_kernel([](const kernel& k) {
    const bool seq_cst = k.order == "seq_cst";
    const bool releases = seq_cst || k.order == "release" || k.order == "acq_rel";
    const bool acquires = (seq_cst || has(k.order, "acq")) && !has(k.operation, "store");
    CHECK(k.reaches_unfenced(0, is_atomic) != releases);
    CHECK(k.where([](const std::string& line) { return has(line, "fence.sc"); }).size() ==
          (seq_cst ? 1 : 0));
    for (std::size_t at = 0; at < k.lines.size(); ++at) {
      if (!is_atomic(k.lines[at])) continue;
      CHECK((has(k.lines[at], ".acquire.") || !k.reaches_unfenced(at, is_return)) == acquires);
    }
  });
}

TEST_CASE("no fence is inside a loop") {
  int swaps_in_loops = 0;
  for_each_kernel([&](const kernel& k) {
    for (std::size_t at = 0; at < k.lines.size(); ++at) {
      if (is_fence(k.lines[at])) CHECK_FALSE(k.is_in_a_loop(at));
      if (has(k.lines[at], ".cas.") && k.is_in_a_loop(at)) ++swaps_in_loops;
    }
  });
  CHECK(swaps_in_loops > 100);  // the search does find loops
}

TEST_CASE("there is no one-sided fence before Hopper") {
  for (const kernel& k : read_ptx("sm_80.ptx")) {
    for (const std::string& line : k.where(is_fence)) {
      CHECK((has(line, "fence.sc") || has(line, "fence.acq_rel")));
    }
  }
}

/// The sorted opcodes of each kernel.
std::map<std::string, std::multiset<std::string>> read_sass(const std::string& name) {
  const support::outcome listing =
      support::run_shell("PATH='" TOOLS_DIR "':$PATH cuobjdump -sass '" CODE_DIR "/" + name + "'");
  REQUIRE(listing.status == 0);
  std::map<std::string, std::multiset<std::string>> kernels;
  std::istringstream text(listing.output);
  std::string function;
  for (std::string word; text >> word;) {
    if (word == "Function") text >> word >> function;
    if (word.size() != 8 || word.substr(0, 2) != "/*") continue;
    text >> word;
    if (word[0] == '@') text >> word;
    // Where the other spaces' paths stay in the PTX, an address takes one instruction more.
    if (keeps_every_space && (has(word, "LEA") || has(word, "IMAD") || has(word, "LDC"))) continue;
    if (!has(word, "NOP")) kernels[function].insert(word);
  }
  return kernels;
}

TEST_CASE("relaxed word operations compile to the instructions of atomicAdd and its kin") {
  const auto ours = read_sass("cupola.cubin");
  const auto builtins = read_sass("builtin.cubin");
  REQUIRE(ours.size() == 41);
  for (const auto& [function, opcodes] : ours) {
    INFO(function);
    CHECK(opcodes == builtins.at(function));
  }
}

}  // namespace
