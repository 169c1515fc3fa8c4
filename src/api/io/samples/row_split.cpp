#include "api/io/samples/row_split.h"

#include <algorithm>
#include <numeric>

#include "api/io/run_files.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "ops/core/rows.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

// Unlike `take_along`, it touches only these rows, even if the array is unaligned in its file.
Tensor copy_of_rows(const Tensor& array, int64_t axis, int64_t first, int64_t count) {
  if (bit_width(array.dtype()) < 8) {  // strings too
    Ints indices(count);
    std::iota(indices.begin(), indices.end(), first);
    return take_along(array, axis, indices);
  }
  const Rows rows(array.shape(), axis);
  const int64_t row_bytes = rows.inner * byte_width(array.dtype());
  std::vector<char> bytes(rows.outer * count * row_bytes);
  for (int64_t outer = 0; outer < rows.outer; ++outer)
    array.raw().copy(bytes.data() + outer * count * row_bytes, count * row_bytes,
                     (outer * rows.length + first) * row_bytes);
  release_pages(array.raw());  // all of them, because the system also maps the neighbours of a page
  Ints shape = array.shape();
  shape[axis] = count;
  return Tensor::from_bytes(array.dtype(), std::move(shape), Bytes::adopt(std::move(bytes)));
}

}  // namespace

RowSplit::RowSplit(std::span<const ArrayShape> arrays, const Graph& graph) {
  std::vector<std::string> keys;
  for (const ArrayShape& array : arrays) keys.push_back(array.name);
  const std::vector<const Port*> inputs = inputs_for_keys(keys, graph);
  for (size_t position = 0; position < arrays.size(); ++position) {
    const Port* input = inputs[position];
    Part& part = parts_.emplace_back(Part{arrays[position]});
    if (input == nullptr || input->declared.type.kind != Kind::kTensor) continue;
    part.array.name = input->value->name();
    part.fit = fit_array(part.array.shape, *input);
    if (part.fit.batch) batch_size_ = std::max(batch_size_, part.fit.batch->step);
  }
  const Part* leader = longest();
  leader != nullptr ? match_rows(*leader) : keep_whole();
}

const RowSplit::Part* RowSplit::longest() const {
  const Part* found = nullptr;
  for (const Part& part : parts_) {
    if (!part.fit.batch || part.fit.batch->evidence == BatchAxis::Evidence::kPossible) continue;
    if (found == nullptr || count_of(part) > count_of(*found)) found = &part;
  }
  return found;
}

void RowSplit::match_rows(const Part& longest) {
  const BatchAxis leading = *longest.fit.batch;
  const auto has_fixed_step = [](const Part& part) { return part.fit.batch && part.fit.batch->step > 0; };
  count_ = count_of(longest);
  for (Part& part : parts_) {
    if (!part.fit.batch || count_of(part) == count_) continue;
    const BatchAxis& batch = *part.fit.batch;
    const bool is_unrelated = !batch.name.empty() && !leading.name.empty() && batch.name != leading.name;
    if (batch.evidence == BatchAxis::Evidence::kPossible) {
      part.fit.batch.reset();
    } else if (is_unrelated && std::ranges::none_of(parts_, has_fixed_step)) {
      return keep_whole();  // such as one picture and five captions
    } else {
      require(count_of(part) == 1 && batch.rows == step_of(batch),
              "input {} is given as {} and input {} as {}, which are {} and {}; give every input the same "
              "number, or one for all",
              quote(longest.array.name), to_string(longest.array.shape), quote(part.array.name),
              to_string(part.array.shape), counted(count_, "sample"), count_of(part));
    }
  }
}

bool RowSplit::is_split() const {
  return count_ != 1 || std::ranges::any_of(parts_, [&](const Part& part) {
           return part.fit.batch && part.fit.batch->rows != step_of(*part.fit.batch);
         });
}

bool RowSplit::is_guess() const {
  return std::ranges::none_of(parts_, [](const Part& part) {
    return part.fit.batch && part.fit.batch->evidence == BatchAxis::Evidence::kCertain;
  });
}

void RowSplit::keep_whole() {
  for (Part& part : parts_) part.fit.batch.reset();
  count_ = 1;
}

std::string RowSplit::shortfall() const {
  const Part& part = *longest();
  return fmt::format("input {} is given as {}, but one sample takes {}", quote(part.array.name),
                     to_string(part.array.shape), counted(step_of(*part.fit.batch), "row"));
}

Feeds RowSplit::sample(const Feeds& arrays, int64_t index) const {
  const auto is_as_listed = [](const NamedDatum& array, const Part& part) {
    return array.datum.kind() != Kind::kTensor || array.datum.tensor().shape() == part.array.shape;
  };
  require(std::ranges::equal(arrays, parts_, is_as_listed),
          "the file has changed; wait until it has been written");
  Feeds feeds = arrays;
  for (size_t position = 0; position < feeds.size(); ++position) {
    if (feeds[position].datum.kind() != Kind::kTensor) continue;
    const Part& part = parts_[position];
    Tensor value = feeds[position].datum.tensor();
    Ints shape = value.shape();
    if (const std::optional<BatchAxis>& batch = part.fit.batch) {
      const int64_t step = step_of(*batch);
      value = copy_of_rows(value, batch->axis, count_of(part) > 1 ? index * step : 0, step);
      shape = value.shape();
      if (batch->is_extra) shape.erase(shape.begin());
    }
    if (part.fit.lacks_batch_axis) shape.insert(shape.begin(), 1);
    feeds[position].datum = value.reshaped(std::move(shape));
  }
  return feeds;
}

std::string RowSplit::name(int64_t index) const {
  const int64_t step = step_of(*longest()->fit.batch);
  return step == 1 ? fmt::format("row {}", index)
                   : fmt::format("rows {} to {}", index * step, (index + 1) * step - 1);
}

}  // namespace nnferry
