// What happens at a process's start and end, and between two processes.

#include "runtime/helpers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace runtime_test {

const support::scenario without_gpus("without GPUs", [](const std::string&) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);  // honoured, since including the headers starts nothing
  std::puts(cudaGetErrorString(cupola::devices.status()));
  try {
    const event never(device(0));
  } catch (const cupola::cuda_error&) {
    const bool listed = cupola::devices.begin() != cupola::devices.end();
    return cupola::devices.empty() && !listed && cupola::devices.status() != cudaSuccess ? 0 : 1;
  }
  return 2;
});

TEST_CASE("with no driver or no GPU, devices is empty and says why, and making an event throws") {
  const support::outcome result = without_gpus.run();
  CHECK(result.status == 0);
  CHECK_THAT(result.output,
             ContainsSubstring("driver") || ContainsSubstring("no CUDA-capable device"));
}

// Built before the runtime starts, so destroyed after it has gone.
stream global_stream(uninit);
timed_event global_event(uninit);

const support::scenario outliving_main("outliving main", [](const std::string&) {
  global_stream = stream(device(0));
  global_event = timed_event(global_stream);
  static const event local_static(global_stream);
  const auto use_thread_locals = [] {
    thread_local const stream mine(device(0));
    thread_local const event marker(mine);
    marker.wait();
  };
  use_thread_locals();
  on_a_new_thread(use_thread_locals);
  return 0;
});

TEST_CASE("global, static and thread-local owners end quietly") {
  support::require_gpu();
  check_quiet_success(outliving_main.run());
}

// The fork comes before the first use. The child reports, through its exit code, that it saw the
// event pending and then done.
const support::scenario two_processes("two processes", [](const std::string&) {
  int down[2];
  int up[2];
  if (pipe(down) != 0 || pipe(up) != 0) return 1;
  cudaIpcEventHandle_t handle{};
  char signal = 0;
  if (fork() == 0) {
    if (read(down[0], &handle, sizeof handle) != sizeof handle) return 1;
    const event imported = event::from_ipc_handle(device(0), handle);
    const bool was_pending = !imported.ready();
    if (write(up[1], &signal, 1) != 1) return 1;
    imported.wait();
    return was_pending && imported.ready() ? 0 : 2;
  }

  close(up[1]);
  const stream on(device(0));
  const event exported(device(0), event::flags::interprocess);
  handle = exported.ipc_handle();
  gate held(on);
  exported.record(on);
  if (write(down[1], &handle, sizeof handle) != sizeof handle || read(up[0], &signal, 1) != 1) {
    return 1;
  }
  held.open();
  int status = 0;
  return wait(&status) > 0 && status == 0 ? 0 : 3;
});

TEST_CASE("a second process imports an event and waits for it") {
  support::require_gpu();
  check_quiet_success(two_processes.run());
}

}  // namespace runtime_test
