#include "support/process.hpp"

#include <catch2/catch_session.hpp>
#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>

namespace support {

outcome run_shell(const std::string& command) {
  FILE* const pipe = popen(("exec 2>&1; " + command).c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot run " + command);
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
}

std::map<std::string, scenario::body>& scenario::all() {
  static std::map<std::string, body> scenarios;
  return scenarios;
}

outcome scenario::run(const std::string& argument, const std::string& environment) const {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  return run_shell("exec env " + environment + " '" + self + "' --scenario '" + name_ + "' '" +
                   argument + "'");
}

}  // namespace support

int main(int argc, char** argv) {
  if (argc == 4 && std::string(argv[1]) == "--scenario") {
    return support::scenario::all().at(argv[2])(argv[3]);
  }
  return Catch::Session().run(argc, argv);
}
