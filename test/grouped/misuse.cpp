#include <cupola/reduce_by_key.hpp>

#include <iterator>
#include <string>
#include <vector>

void misuse(std::vector<int>& in, std::vector<int>& out) {
#if defined(UNCALLABLE_OPERATOR)  // the operator cannot be called on these types
  const auto join = [](const std::string& a, const std::string& b) { return a + b; };
  cupola::accumulator_t<decltype(join), int> sum;
#elif defined(INSERTING_OUTPUT)  // size an output first
  cupola::reduce_by_key(cupola::seq, in.begin(), in.end(), in.begin(), std::back_inserter(out),
                        out.begin());
#else
  cupola::reduce_by_key(cupola::seq, in.begin(), in.end(), in.begin(), out.begin(),
                        out.begin() + 1);
#endif
}
