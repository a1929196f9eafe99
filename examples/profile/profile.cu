// Profiles a file: its commonest three-byte sequences, and its longest runs of one byte.

#include "engines.cuh"
#include "rankings.hpp"

#include <cupola/device.hpp>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace profile {
namespace {

constexpr std::size_t piece_size = std::size_t{16} << 20;

double milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// A file in pieces. Each starts with the last two bytes of the one before, to complete its
/// sequences.
class reader {
 public:
  explicit reader(const char* path) : path_(path), file_(std::fopen(path, "rb"), close) {
    if (!file_) fail();
  }

  bool advance() {
    repeated_ = std::min<std::size_t>(piece_.size(), 2);
    piece_.erase(piece_.begin(), piece_.end() - repeated());
    piece_.resize(repeated_ + piece_size);
    const std::size_t fresh = std::fread(piece_.data() + repeated_, 1, piece_size, file_.get());
    if (std::ferror(file_.get()) != 0) fail();
    piece_.resize(repeated_ + fresh);
    total_ += fresh;
    return fresh != 0;
  }

  const std::vector<std::uint8_t>& piece() const { return piece_; }
  std::ptrdiff_t repeated() const { return static_cast<std::ptrdiff_t>(repeated_); }
  std::uint64_t total() const { return total_; }

 private:
  static void close(std::FILE* file) { std::fclose(file); }
  [[noreturn]] void fail() const {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path_);
  }

  std::string path_;
  std::unique_ptr<std::FILE, void (*)(std::FILE*)> file_;
  std::vector<std::uint8_t> piece_;
  std::size_t repeated_ = 0;
  std::uint64_t total_ = 0;
};

/// What the engines must agree with.
struct plain_loop {
  std::vector<std::uint64_t> counts = std::vector<std::uint64_t>(sequences);
  longest_runs longest;
  std::uint32_t recent = 0;
  std::uint64_t seen = 0;

  void take(std::uint8_t byte) {
    recent = (recent << 8 | byte) % sequences;
    if (++seen >= 3) ++counts[recent];
    longest.append(byte, 1);
  }
};

void list_devices() {
  for (const cupola::device gpu : cupola::devices) {
    const auto [major, minor] = gpu.compute_capability();
    std::printf("GPU %d: %s, sm_%d%d, %zu MiB\n", gpu.get(), gpu.name().c_str(), major, minor,
                gpu.total_memory() >> 20);
  }
  if (cupola::devices.empty()) {
    std::printf("No GPU (%s), so this runs on the host.\n",
                cudaGetErrorString(cupola::devices.status()));
  }
}

void print(const std::vector<entry>& commonest, const std::vector<entry>& longest) {
  std::printf("\nCommonest sequences%s\n", commonest.empty() ? ": none" : "");
  for (const entry& e : commonest) {
    const auto byte = [&](int shift) { return static_cast<std::uint8_t>(e.place >> shift); };
    std::printf("  %-14s %12" PRIu64 "\n", escaped({byte(16), byte(8), byte(0)}).c_str(), e.score);
  }
  std::printf("\nLongest runs%s\n", longest.empty() ? ": none" : "");
  for (const entry& e : longest) {
    std::printf("  %-14s %12" PRIu64 " at offset %" PRIu64 "\n", escaped({e.byte}).c_str(), e.score,
                e.place);
  }
}

template <class Engine>
void profile_with(reader& file, const char* path) {
  Engine engine;
  plain_loop reference;
  longest_runs longest;
  runs found;
  std::chrono::nanoseconds counting{0};
  std::chrono::nanoseconds reducing{0};
  while (file.advance()) {
    const std::vector<std::uint8_t>& piece = file.piece();
    engine.load(piece);
    counting += engine.count();
    reducing += engine.find_runs(file.repeated(), found);
    for (std::size_t i = 0; i < found.bytes.size(); ++i) {
      longest.append(found.bytes[i], found.lengths[i]);
    }
    std::for_each(piece.begin() + file.repeated(), piece.end(),
                  [&](std::uint8_t byte) { reference.take(byte); });
    if (file.total() > piece_size) {
      std::fprintf(stderr, "\r%" PRIu64 " MiB read", file.total() >> 20);
    }
  }
  if (file.total() > piece_size) std::fprintf(stderr, "\n");

  const std::vector<std::uint64_t>& counts = engine.result();
  ranking commonest;
  for (std::size_t sequence = 0; sequence < sequences; ++sequence) {
    const std::uint64_t count = counts[sequence];
    if (count != reference.counts[sequence]) {
      throw std::logic_error("the counts differ from a plain loop's");
    }
    commonest.offer({count, sequence, 0});
  }
  if (longest.best() != reference.longest.best()) {
    throw std::logic_error("the runs differ from a plain loop's");
  }

  std::printf("\n%s: %" PRIu64 " bytes. Counts and runs match a plain loop.\n", path, file.total());
  print(commonest.best(), longest.best());
  std::printf("\nTime\n  counting: %.3f ms\n  finding runs: %.3f ms\n", milliseconds(counting),
              milliseconds(reducing));
}

}  // namespace
}  // namespace profile

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give one file to profile");
  profile::reader file(argv[1]);
  profile::list_devices();
  if (cupola::devices.empty()) {
    profile::profile_with<profile::host_engine>(file, argv[1]);
  } else {
    profile::profile_with<profile::gpu_engine>(file, argv[1]);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the profile");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
