// Runs one test set of a bundled program, and writes its ETDump.
#pragma once

#include "tools/example_runner/flags.h"

namespace example_runner {

void RunBundled(const Flags& flags);

}  // namespace example_runner
