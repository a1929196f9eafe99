// Every form of every algorithm takes, as `where`, a type that only converts to a stream. This is
// checked by overload resolution, so no kernel has to be compiled.

#include <cupola/reduce_by_index.cuh>
#include <cupola/reduce_by_key.cuh>
#include <cupola/scan_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <type_traits>

namespace runtime_test {

struct converts_to_a_stream {
  operator cudaStream_t() const { return nullptr; }
};

constexpr auto every_call =
    [](int* p,
       auto... where) -> decltype(cupola::reduce_by_key(where..., p, p, p, p, p),
                                  cupola::reduce_by_key_async(where..., p, p, p, p, p, p),
                                  cupola::run_length_encode(where..., p, p, p, p),
                                  cupola::run_length_encode_async(where..., p, p, p, p, p),
                                  cupola::inclusive_scan_by_key(where..., p, p, p, p),
                                  cupola::inclusive_scan_by_key_async(where..., p, p, p, p),
                                  cupola::exclusive_scan_by_key(where..., p, p, p, p, 0),
                                  cupola::exclusive_scan_by_key_async(where..., p, p, p, p, 0),
                                  cupola::segmented_reduce(where..., p, p, p, p, p, 0),
                                  cupola::segmented_reduce_async(where..., p, p, p, p, p, 0),
                                  cupola::reduce_by_index(where..., p, p, p, p, p, 0),
                                  cupola::reduce_by_index_async(where..., p, p, p, p, p, 0),
                                  cupola::histogram(where..., p, p, p, p),
                                  cupola::histogram_async(where..., p, p, p, p)) {};

template <class... Where>
constexpr bool is_taken = std::is_invocable_v<decltype(every_call), int*, Where...>;

static_assert(is_taken<converts_to_a_stream> && is_taken<converts_to_a_stream, cupola::scratch>);
static_assert(!is_taken<cupola::device>);  // the control

}  // namespace runtime_test
