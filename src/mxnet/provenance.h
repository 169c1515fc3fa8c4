#pragma once

// Maps a translated model back to the nodes of its checkpoint, so that real MXNet can be asked for the same
// values.

#include <map>
#include <string>
#include <vector>

#include "mxnet/files/symbol.h"
#include "mxnet/import.h"

namespace nnferry::mxnet {

struct Origin {
  Edge edge;  // by the node's position in the file
  Place place;
  bool keeps_old_meaning = false;  // follows the MXNet version that saved it, which differs from 1.9
};

struct Provenance {
  std::vector<Origin> outputs;               // of the model, in order
  std::map<size_t, std::string> live_nodes;  // the standard name of the operator, by position in the file
  Bytes weights_file;                        // empty if there is none
};

struct Traced {
  Model model;
  Provenance provenance;
};

enum class Ends {
  kAsChosen,
  kAtEveryLayer,  // every layer that the chosen outputs need, in topological order
};

// `import_checkpoint`, with the origin of its result.
Traced import_traced(const CheckpointFiles& files, const ImportOptions& options, Ends ends);

}  // namespace nnferry::mxnet
