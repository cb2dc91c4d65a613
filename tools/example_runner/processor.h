// The platform that the runtime is on, and how many threads it uses.
#pragma once

#include <cstddef>
#include <string>

namespace example_runner {

// Such as "android-aarch64": Python's `sys.platform` and `platform.machine()`.
std::string Platform();

// Call before loading a program.
void UseThreads(size_t count);

}  // namespace example_runner
