// What the runtime makes of the processor: its features, and how many threads it uses.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace example_runner {

// Such as "android-aarch64": Python's `sys.platform` and `platform.machine()`.
std::string Platform();

// Those that kernels are chosen by, as the runtime's own cpuinfo has detected them.
//
// On x86, ETCONFORM_X86_LEVEL=avx2 or sse4 hides the newer ones from the runtime.
std::vector<std::string> Features();

// Call before loading a program.
void UseThreads(size_t count);

}  // namespace example_runner
