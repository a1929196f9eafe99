#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace profile {

/// Bytes as a C string literal.
inline std::string escaped(const std::vector<std::uint8_t>& bytes) {
  const std::string special = "\n\r\t\"\\";
  std::string text = "\"";
  for (const std::uint8_t byte : bytes) {
    char hex[5];
    std::snprintf(hex, sizeof hex, "\\x%02x", byte);
    if (const std::size_t at = special.find(static_cast<char>(byte)); at != std::string::npos) {
      text += {'\\', "nrt\"\\"[at]};
    } else {
      text += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : hex;
    }
  }
  return text + '"';
}

struct entry {
  std::uint64_t score;
  std::uint64_t place;  ///< a sequence, or the offset of a run
  std::uint8_t byte;

  bool operator==(const entry& other) const {
    return score == other.score && place == other.place && byte == other.byte;
  }
};

/// The entries with the highest scores, best first; of equals, those offered first.
class ranking {
 public:
  void offer(const entry& next) {
    if (next.score <= (best_.size() < size ? 0 : best_.back().score)) return;
    best_.insert(std::find_if(best_.begin(), best_.end(),
                              [&](const entry& e) { return e.score < next.score; }),
                 next);
    if (best_.size() > size) best_.pop_back();
  }

  const std::vector<entry>& best() const { return best_; }

 private:
  static constexpr std::size_t size = 5;

  std::vector<entry> best_;
};

/// The longest runs of a file that comes in stretches, which may continue each other.
class longest_runs {
 public:
  void append(std::uint8_t byte, std::uint64_t length) {
    if (byte != open_.byte) {
      closed_.offer(open_);
      open_ = {0, open_.place + open_.score, byte};
    }
    open_.score += length;
  }

  std::vector<entry> best() const {
    ranking all = closed_;
    all.offer(open_);
    return all.best();
  }

 private:
  ranking closed_;
  entry open_{};
};

}  // namespace profile
