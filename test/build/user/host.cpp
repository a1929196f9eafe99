#if defined(WITH_TBB)
#include <cupola/reduce_by_key_tbb.hpp>
constexpr auto where = cupola::par;
#else
#include <cupola/reduce_by_key.hpp>
constexpr auto where = cupola::seq;
#endif

#include <vector>

int main() {
  const std::vector<unsigned char> ones(300'000, 1);
  unsigned char key = 0;
  long sum = 0;
  cupola::reduce_by_key(where, ones.begin(), ones.end(), ones.begin(), &key, &sum);
  return sum == 300'000 ? 0 : 1;
}
