#pragma once

// Splitting the arrays of one file into samples.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/io/samples/batch_axis.h"
#include "base/tensors/datum.h"
#include "formats/numpy/npz.h"

namespace nnferry {

class RowSplit {
 public:
  // Arrays that are no tensor inputs of the graph are passed on as they are. Fails if an array does not fit,
  // or if the arrays disagree on the number of samples.
  RowSplit(std::span<const ArrayShape> arrays, const Graph& graph);

  int64_t count() const { return count_; }
  bool is_split() const;
  // Whether the file would also fit as one sample, and the model does not say that it has a batch axis.
  bool is_guess() const;
  void keep_whole();
  // Why `count` is 0.
  std::string shortfall() const;

  // `arrays` are those whose shapes were given. The rows are copied, and mapped pages are released.
  Feeds sample(const Feeds& arrays, int64_t index) const;
  // "row 7", "rows 8 to 15"
  std::string name(int64_t index) const;

 private:
  struct Part {
    ArrayShape array;
    ArrayFit fit;
  };

  int64_t step_of(const BatchAxis& batch) const { return batch.step > 0 ? batch.step : batch_size_; }
  int64_t count_of(const Part& part) const { return part.fit.batch->rows / step_of(*part.fit.batch); }
  // The array with the most samples among those that evidently have rows, or null.
  const Part* longest() const;
  void match_rows(const Part& longest);

  std::vector<Part> parts_;
  int64_t batch_size_ = 1;  // that one of the inputs fixes
  int64_t count_ = 1;
};

}  // namespace nnferry
