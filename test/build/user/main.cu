#include "features.cuh"

int main() {
  int count = 0;
  cupola::atomic_ref<int>(count).fetch_add(2);
  return count == 2 && (cupola::devices.empty() || use_the_gpu()) ? 0 : 1;
}
