// The processor's features, of those that kernels are chosen by. They have cpuinfo's names.
#pragma once

#include <string>
#include <vector>

namespace example_runner {

// At an x86 level, those that are left to the runtime, or none if it cannot be held to the level.
std::vector<std::string> Features();

}  // namespace example_runner
