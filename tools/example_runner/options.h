// The runtime options of backends. docs/devices.md describes their file.
#pragma once

#include <filesystem>

namespace example_runner {

// Call before a program is loaded.
void SetOptions(const std::filesystem::path& file);
// Those of a command's folder, if it has any. It then leaves a receipt there.
void SetOptionsOf(const std::filesystem::path& folder);

}  // namespace example_runner
