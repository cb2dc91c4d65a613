#include "tools/example_runner/files.h"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "tools/example_runner/failure.h"

namespace example_runner {

std::vector<uint8_t> ReadFile(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  std::vector<uint8_t> bytes(error ? 0 : size);
  std::ifstream file(path, std::ios::binary);
  if (error || !file || !file.read(reinterpret_cast<char*>(bytes.data()), bytes.size())) {
    const std::string cause = error ? error.message() : std::strerror(errno);
    throw Failure(kWrongUse, "cannot read " + path.string() + ": " + cause);
  }
  return bytes;
}

void WriteFile(const std::filesystem::path& path, const void* data, size_t size) {
  std::ofstream file(path, std::ios::binary);
  if (!file.write(static_cast<const char*>(data), size).flush()) {
    throw Failure(kWrongUse, "cannot write " + path.string() + ": " + std::strerror(errno));
  }
}

}  // namespace example_runner
