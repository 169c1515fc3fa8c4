#pragma once

#include <string>
#include <vector>

namespace nnferry {

struct Rename {
  std::string from;
  std::string to;
};

// Within one folder, removes `old_paths` from first to last and then makes `renames` from last to first. On
// failure it undoes all that. Signals wait meanwhile. `old_paths` includes each target that exists.
void rename_together(const std::vector<Rename>& renames, const std::vector<std::string>& old_paths);

}  // namespace nnferry
