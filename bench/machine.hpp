#pragma once

#include <fstream>
#include <string>
#include <thread>

namespace bench {

inline std::string describe_cpu() {
  std::ifstream info("/proc/cpuinfo");
  std::string model = "model name: an unnamed CPU";
  for (std::string line; std::getline(info, line);) {
    if (line.rfind("model name", 0) == 0) model = line;
  }
  return model.substr(model.find(':') + 2) + ", " +
         std::to_string(std::thread::hardware_concurrency()) + " cores, compiler " __VERSION__;
}

}  // namespace bench
