#include "runtime/steps/movement/layout.h"

#include <cstring>

#include "kernels/movement/layout.h"
#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

void Transpose::run(const Call& call) const {
  const int64_t size = rows * columns;
  const int64_t parts = call.tasks_worth(static_cast<double>(size) / kFloatsPerTask);
  const bool tall = rows > columns;
  call.split(matrices * parts, static_cast<double>(matrices * size), [&](Range pieces) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      const int64_t offset = piece / parts * size;
      const Range part = Range{0, tall ? rows : columns}.part(piece % parts, parts);
      const Range some_rows = tall ? part : Range{0, rows};
      const Range some_columns = tall ? Range{0, columns} : part;
      if (width == sizeof(float)) {
        kernels::transpose(call.read(0) + offset, rows, columns, call.write(0) + offset, some_rows,
                           some_columns);
        continue;
      }
      const char* input = call.read<char>(0) + offset * width;
      char* output = call.write<char>(0) + offset * width;
      for (int64_t row = some_rows.begin; row < some_rows.end; ++row) {
        for (int64_t column = some_columns.begin; column < some_columns.end; ++column) {
          std::memcpy(output + (column * rows + row) * width, input + (row * columns + column) * width,
                      width);
        }
      }
    }
  });
}

void Copy::run(const Call& call) const {
  call.split(rows, static_cast<double>(rows * columns), [&](Range some_rows) {
    kernels::copy_rows(call.read(0), columns, call.write(0) + first_column, output_columns, some_rows);
  });
}

}  // namespace nnferry::runtime
