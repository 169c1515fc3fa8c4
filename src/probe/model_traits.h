#pragma once

#include "probe/session.h"

namespace nnferry::probe {

// Measures what concerns a whole model: the IR version, the standard opsets, the types of inputs and outputs,
// external data, free sizes and shape arithmetic. `profile` is the session's own. Fails if the runtime runs
// nothing.
//
// Returns the types that are worth trying on each operator, since the runtime can hold them at all.
target::DTypes probe_model_traits(Session& session, target::Profile& profile);

// Whether two nodes of this operator of another domain work in a row. The model declares no shape between
// them, which a runtime may be unable to infer outside the default domain.
bool computes_chain(Session& session, std::string_view domain, std::string_view op_type);

// The element types that probes vary, commonest first.
const target::DTypes& probed_types();

}  // namespace nnferry::probe
