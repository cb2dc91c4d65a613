// The far end of etconform's --executor_command, and of its own use of this runner.
#pragma once

#include "tools/example_runner/flags.h"
#include "tools/example_runner/manifest.h"

namespace example_runner {

// With each of its methods.
Session LoadSession(const Manifest& manifest);

// Writes `device.txt`, then makes the manifest's calls.
void RunFolder(const Flags& flags);

// Reads calls from standard input, in the manifest's words, each up to an empty line. It writes
// their outputs as `output`, and prints a line when it has loaded and after each call.
void ServeFolder(const Flags& flags);

}  // namespace example_runner
