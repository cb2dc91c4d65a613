// The text of etconform's command protocol. docs/devices.md describes it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/example_runner/session.h"

namespace example_runner {

struct Call {
  std::string method;
  Values inputs;
};

struct Manifest {
  std::string program;
  std::vector<std::string> data_files;
  std::vector<std::string> methods;
  std::vector<Call> calls;
};

Manifest ReadManifest(const std::filesystem::path& folder);
void AddLine(const std::string& line, const std::filesystem::path& folder, Manifest& manifest);
void WriteOutputs(const std::vector<EValue>& outputs, const std::filesystem::path& folder,
                  const std::string& stem);

}  // namespace example_runner
