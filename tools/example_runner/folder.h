// The far end of etconform's --executor_command. docs/devices.md has the protocol.
#pragma once

#include <filesystem>

namespace example_runner {

void RunFolder(const std::filesystem::path& folder);

}  // namespace example_runner
