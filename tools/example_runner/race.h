// Calls separate programs from several threads at once, for etconform's --soak.
#pragma once

#include "tools/example_runner/flags.h"

namespace example_runner {

// The subfolders 0, 1 and so on each have a manifest, and get a thread. Where a call then gives
// other outputs than it gave alone, they are written there.
void RunRace(const Flags& flags);

}  // namespace example_runner
