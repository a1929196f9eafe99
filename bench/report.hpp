#pragma once

// Times contenders side by side, prints tables, and writes them as CSV or JSON.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <functional>
#include <iomanip>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

struct contender {
  std::string name;
  std::function<double()> time;  ///< one run, in the table's unit
};

template <class Work>
double host_microseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

/// The median time of each contender. They take turns, so that a drifting clock hits all alike.
/// One stops after `most_runs`, or once three or more have taken `patience` on the wall clock.
inline std::vector<double> race(const std::vector<contender>& field,
                                std::chrono::microseconds patience, std::size_t most_runs) {
  std::vector<std::vector<double>> times(field.size());
  std::vector<double> spent(field.size());
  for (std::size_t run = 0; run < most_runs; ++run) {
    for (std::size_t i = 0; i < field.size(); ++i) {
      if (run >= 3 && spent[i] >= static_cast<double>(patience.count())) continue;
      spent[i] += host_microseconds([&] { times[i].push_back(field[i].time()); });
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& runs : times) {
    std::sort(runs.begin(), runs.end());
    medians.push_back(runs[(runs.size() - 1) / 2]);
  }
  return medians;
}

inline double geometric_mean(const std::vector<double>& values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / static_cast<double>(values.size()));
}

inline double least(const std::vector<double>& values) {
  return *std::min_element(values.begin(), values.end());
}

inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("wrong result: " + what);
}

class report {
 public:
  explicit report(const std::vector<std::string>& arguments) {
    for (std::size_t i = 0; i < arguments.size(); i += 2) {
      const std::string& option = arguments[i];
      std::string* value = option == "--csv"    ? &csv_
                           : option == "--json" ? &json_
                           : option == "--only" ? &only_
                                                : nullptr;
      if (value == nullptr || i + 1 == arguments.size()) {
        throw std::invalid_argument("options: [--only PART_OF_A_TITLE] [--csv FILE] [--json FILE]");
      }
      *value = arguments[i + 1];
    }
    for (const std::string& path : {csv_, json_}) {
      if (!path.empty() && !std::ofstream(path, std::ios::app)) {
        throw std::invalid_argument("cannot write " + path);
      }
    }
  }

  void describe(std::string machine) {
    machine_ = std::move(machine);
    std::printf("%s\n", machine_.c_str());
  }

  /// Starts a table, unless the user has asked for others only.
  bool begin(const std::string& title, const std::string& unit = "us") {
    if (title.find(only_) == std::string::npos) return false;
    table_ = title;
    unit_ = unit;
    columns_.clear();
    std::printf("\n%s (%s)\n", title.c_str(), unit.c_str());
    return true;
  }

  /// Adds a row of figures. The first is cupola's and the second its peer's.
  void row(const std::string& label, const std::vector<std::string>& columns,
           const std::vector<double>& figures) {
    if (std::exchange(columns_, columns) != columns) {
      std::printf("  %-38s", "");
      for (const std::string& name : columns) std::printf(" %12s", name.c_str());
      std::printf(" %9s\n", "gain");
    }
    std::printf("  %-38s", label.c_str());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::printf(" %12.1f", figures[i]);
      records_.push_back({table_, label, columns[i], figures[i], unit_});
    }
    std::printf(" %9.2f\n", figures[1] / figures[0]);
  }

  /// Races the contenders, adds their row, and returns their times.
  std::vector<double> row(const std::string& label, const std::vector<contender>& field,
                          std::chrono::microseconds patience = std::chrono::milliseconds(20),
                          std::size_t most_runs = 21) {
    std::vector<std::string> names;
    names.reserve(field.size());
    for (const contender& each : field) names.push_back(each.name);
    std::vector<double> times = race(field, patience, most_runs);
    row(label, names, times);
    return times;
  }

  /// Adds a ratio that sums up rows, and the target that it should reach, if it has one.
  void summary(const std::string& label, double ratio, double target = 0) {
    std::printf("  => %s: %.2f", label.c_str(), ratio);
    records_.push_back({table_, label, "measured", ratio, "ratio"});
    if (target != 0) {
      std::printf(" (target %.2f: %s)", target, ratio >= target ? "met" : "MISSED");
      records_.push_back({table_, label, "target", target, "ratio"});
    }
    std::printf("\n");
    std::fflush(stdout);
  }

  void save() const {
    if (records_.empty()) throw std::invalid_argument("no table has '" + only_ + "' in its title");
    if (!csv_.empty()) write_csv(open(csv_));
    if (!json_.empty()) write_json(open(json_));
  }

 private:
  struct record {
    std::string table;
    std::string row;
    std::string column;
    double value;
    std::string unit;
  };

  static std::ofstream open(const std::string& path) {
    std::ofstream file(path);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    return file;
  }

  void write_csv(std::ofstream file) const {
    const auto quoted = [](const std::string& text) { return std::quoted(text, '"', '"'); };
    file << "machine,table,row,column,value,unit\n";
    for (const record& r : records_) {
      file << quoted(machine_) << ',' << quoted(r.table) << ',' << quoted(r.row) << ','
           << quoted(r.column) << ',' << r.value << ',' << r.unit << '\n';
    }
    file.close();
  }

  void write_json(std::ofstream file) const {
    file << "{\"machine\": " << std::quoted(machine_) << ", \"records\": [";
    for (const record& r : records_) {
      file << (&r == records_.data() ? "\n" : ",\n") << "{\"table\": " << std::quoted(r.table)
           << ", \"row\": " << std::quoted(r.row) << ", \"column\": " << std::quoted(r.column)
           << ", \"value\": " << r.value << ", \"unit\": " << std::quoted(r.unit) << '}';
    }
    file << "\n]}\n";
    file.close();
  }

  std::string csv_;
  std::string json_;
  std::string only_;
  std::string machine_;
  std::string table_;
  std::string unit_;
  std::vector<std::string> columns_;
  std::vector<record> records_;
};

/// The whole `main` of a benchmark. A wrong result is an error; a missed target is only printed.
inline int run(int argc, char** argv, void (*tables)(report&)) {
  try {
    report out({argv + 1, argv + argc});
    tables(out);
    out.save();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace bench
