// The conformance suite on a stream.

#include "support/gpu.hpp"

#include <cupola/reduce_by_key.cuh>

#include <tuple>

namespace grouped_test {

struct on_the_gpu {
  template <class T>
  using array = support::buffer<T>;

  static void prepare() { support::require_gpu(); }

  template <class Sum, class... Arguments>
  static auto call(Arguments... arguments) {
    return cupola::reduce_by_key<Sum>(cudaStreamPerThread, arguments...);
  }

  template <class Key, class Value>
  static std::vector<std::size_t> borders() {
    namespace by_key = cupola::detail::by_key;
    using shape =
        by_key::tile_shape<Value, by_key::arguments<Key*, Value*, Key*, Value*, int, int>>;
    return {shape::items, shape::warp_items, shape::tile_items, 2 * shape::tile_items,
            33 * shape::tile_items};
  }
};

using back_ends = std::tuple<on_the_gpu>;

}  // namespace grouped_test

#include "grouped/conformance.hpp"
