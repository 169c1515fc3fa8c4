#pragma once

#include <string>
#include <vector>

namespace nnferry {

struct Rename {
  std::string from;
  std::string to;
};

// Within one folder, removes `old_paths` from first to last and then performs `renames` from last to first. A
// failure undoes everything, and fatal signals are deferred meanwhile. `old_paths` must include every rename
// target that exists.
//
// If the renames only replace regular files or links to them, and the file system has links, all of them
// change at one instant.
//
// With a `stand_in`, the first old path is not removed but replaced by the first of these, once the others
// are in place. Those are removed in the end.
void rename_together(const std::vector<Rename>& renames, const std::vector<std::string>& old_paths,
                     const std::vector<Rename>& stand_in = {});

}  // namespace nnferry
