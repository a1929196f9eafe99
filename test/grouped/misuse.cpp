// Each of these mistakes must give one error, and no more.

#include <cupola/reduce_by_index.hpp>
#include <cupola/reduce_by_key.hpp>
#include <cupola/scan_by_key.hpp>
#include <cupola/segmented_reduce.hpp>

#include <iterator>
#include <list>
#include <string>
#include <vector>

struct CUstream_st;

using cupola::columns;
using cupola::rows;
using cupola::seq;

void misuse(const int* in, int* keys, int* out, [[maybe_unused]] CUstream_st* stream) {
#if defined(UNCALLABLE_OPERATOR)  // the operator cannot be called on these types
  const auto join = [](const std::string& a, const std::string& b) { return a + b; };
  cupola::reduce_by_key(seq, in, in + 2, in, keys, out, {}, join);
#elif defined(INSERTING_OUTPUT)           // size an output first
  std::vector<int> grown;
  cupola::reduce_by_key(seq, in, in + 2, in, std::back_inserter(grown), out);
#elif defined(LIST_OF_KEYS)               // pass random-access iterators
  std::list<int> list;
  cupola::run_length_encode(seq, list.begin(), list.end(), keys, out);
#elif defined(OPERATOR_AS_EQUAL_ON_HOST)  // the operator goes after it
  cupola::reduce_by_key(seq, in, in + 2, in, keys, out, cupola::maximum{});
#elif defined(PLUS_AS_EQUAL_OF_SCAN)      // the operator goes after it
  cupola::inclusive_scan_by_key(seq, in, in + 2, in, out, std::plus<>{});
#elif defined(STREAM_FOR_RUNS)            // to pass a stream, include
  cupola::reduce_by_key(stream, in, in + 2, in, keys, out);
#elif defined(STREAM_FOR_SCAN)            // to pass a stream, include
  cupola::exclusive_scan_by_key(stream, in, in + 2, in, out, 0);
#elif defined(STREAM_FOR_SEGMENTS)        // to pass a stream, include
  cupola::segmented_reduce(stream, in, in + 2, in, in + 2, out, 0);
#elif defined(FEWER_OUTPUTS)              // needs as many entries
  cupola::reduce_by_key(seq, in, in + 2, columns(in, in, in), keys, columns(out, out + 2));
#elif defined(COLUMNS_INTO_ONE_OUTPUT)    // needs as many entries
  cupola::reduce_by_key(seq, in, in + 2, columns(in, in), keys, out);
#elif defined(FEWER_INITS)                // needs as many entries
  cupola::segmented_reduce(seq, in, in + 2, in, in + 2, columns(out, out + 2), columns(0));
#elif defined(ROWS_INTO_SCALARS)          // need rows
  cupola::reduce_by_key(seq, in, in + 2, rows(in, 2), keys, out);
#elif defined(SCALARS_INTO_ROWS)          // need rows
  cupola::segmented_reduce(seq, in, in + 2, in, in + 2, rows(out, 2), 0);
#elif defined(SCAN_OF_COLUMNS)            // a scan takes one plain column
  cupola::inclusive_scan_by_key(seq, in, in + 2, columns(in, in), columns(out, out + 2));
#elif defined(SCAN_OF_ROWS)               // a scan takes one plain column
  cupola::inclusive_scan_by_key(seq, in, in + 2, rows(in, 2), rows(out, 2));
#elif defined(SCAN_FROM_OUTPUT)           // from_output is for the reductions
  cupola::exclusive_scan_by_key(seq, in, in + 2, in, out, cupola::from_output);
#elif defined(FLOAT_OFFSETS)              // offsets must be integers
  const float offsets[] = {0, 2};
  cupola::segmented_reduce(seq, offsets, offsets + 2, in, in + 2, out, 0);
#elif defined(FLOAT_INDICES)              // indices must be integers
  const float indices[] = {0, 1};
  cupola::reduce_by_index(seq, indices, indices + 2, in, out, out + 2, 0);
#elif defined(FLOATS_WITHOUT_BINS)        // need even_bins
  const float samples[] = {0, 1};
  cupola::histogram(seq, samples, samples + 2, out, out + 2);
#elif defined(BINS_OF_LONG_DOUBLES)       // even_bins is for numbers of up to 64 bits
  const long double samples[] = {0, 1};
  cupola::histogram(seq, samples, samples + 2, out, out + 2, cupola::even_bins(0, 2));
#elif defined(INIT_FOR_HISTOGRAM)         // only even_bins and then from_output
  cupola::histogram(seq, in, in + 2, out, out + 2, 0);
#elif defined(BINS_AFTER_FROM_OUTPUT)     // only even_bins and then from_output
  cupola::histogram(seq, in, in + 2, out, out + 2, cupola::from_output, cupola::even_bins(0, 2));
#elif defined(STREAM_FOR_INDICES)         // to pass a stream, include
  cupola::reduce_by_index(stream, in, in + 2, in, out, out + 2, 0);
#elif defined(STREAM_FOR_HISTOGRAM)       // to pass a stream, include
  cupola::histogram(stream, in, in + 2, out, out + 2);
#elif defined(ROWS_INTO_SCALAR_BINS)      // need rows
  cupola::reduce_by_index(seq, in, in + 2, rows(in, 2), out, out + 2, 0);
#else
  cupola::reduce_by_key(seq, in, in + 2, columns(in, rows(in, 2)), keys,
                        columns(out, rows(out + 2, 2)));
#endif
}
