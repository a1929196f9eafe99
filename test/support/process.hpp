#pragma once

// For behaviour that takes a whole process: how it exits, what it prints, what it does first.

#include <map>
#include <string>

namespace support {

struct outcome {
  int status;          ///< the exit code, or 128 plus the signal
  std::string output;  ///< stdout and stderr
};

outcome run_shell(const std::string& command);

/// A `main` of its own, which `run` starts in a fresh copy of the test program.
class scenario {
 public:
  using body = int (*)(const std::string& argument);

  scenario(const char* name, body main) noexcept : name_(name) { all()[name] = main; }

  /// `environment` is like "NAME=value".
  outcome run(const std::string& argument = "", const std::string& environment = "") const;

  static std::map<std::string, body>& all();

 private:
  const char* name_;
};

}  // namespace support
