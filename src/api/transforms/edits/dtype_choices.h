#pragma once

#include "api/commands/rewrite.h"

namespace nnferry {

// Loads the model. An element type is chosen with one option, which has two meanings. It tells the type of a
// checkpoint's input, which the files may not state. Anywhere else it is an edit, and this moves it from the
// source to the edits.
LoadedModel load_with_dtypes(Source& source, edits::Options& options);

}  // namespace nnferry
