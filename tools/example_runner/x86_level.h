// ETCONFORM_X86_LEVEL=avx2 or sse4 hides the newer features from a runtime that is shared.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace example_runner {

// Those that the runtime's own cpuinfo is left with. It has no value unless a level is set, and
// is empty if the runtime cannot be held to one.
std::optional<std::vector<std::string>> FeaturesAtX86Level();

}  // namespace example_runner
