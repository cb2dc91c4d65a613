#include "tools/example_runner/options.h"

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/backend/options.h>

#include <map>
#include <set>
#include <sstream>
#include <string>

#include "tools/example_runner/failure.h"
#include "tools/example_runner/files.h"

namespace example_runner {
namespace {

namespace runtime = executorch::runtime;

runtime::OptionValue ValueOf(const std::string& kind, const std::string& text) {
  if (kind == "bool") return text == "1";
  if (kind == "int") return std::atoi(text.c_str());
  std::array<char, runtime::kMaxOptionValueLength> characters{};
  text.copy(characters.data(), characters.size() - 1);
  return characters;
}

// Whether the backend gives back what it was given, in the place of another value.
bool Confirms(const std::string& backend, const runtime::BackendOption& option) {
  runtime::BackendOption asked = option;
  if (auto* flag = std::get_if<bool>(&asked.value)) *flag = !*flag;
  if (auto* number = std::get_if<int>(&asked.value)) *number ^= 1;
  return runtime::get_option(backend.c_str(), {&asked, 1}) == runtime::Error::Ok &&
         asked.value == option.value;
}

}  // namespace

void SetOptions(const std::filesystem::path& file) {
  const auto bytes = ReadFile(file);
  std::istringstream lines(std::string(bytes.begin(), bytes.end()));
  std::set<std::string> confirming;
  std::map<std::string, std::string> ignored;
  for (std::string backend, key, kind, text; lines >> backend >> key >> kind;) {
    std::getline(lines.ignore(), text);
    // A user's own export gets the usual options of every backend.
    if (!runtime::get_backend_class(backend.c_str())) continue;
    runtime::BackendOption option;
    key.copy(option.key, sizeof option.key - 1);
    option.value = ValueOf(kind, text);
    if (runtime::set_option(backend.c_str(), {&option, 1}) != runtime::Error::Ok) {
      throw Failure(kWrongUse, "cannot set the runtime option " + backend + "." + key);
    }
    if (kind == "text") continue;
    if (Confirms(backend, option)) {
      confirming.insert(backend);
    } else {
      ignored[backend] = key;
    }
  }
  // A backend ignores a key that it lacks. That shows only if it tells its other values.
  for (const auto& [backend, key] : ignored) {
    if (confirming.contains(backend)) throw Failure(kWrongUse, backend + " has no option " + key);
  }
}

void SetOptionsOf(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder / "options.txt")) {
    SetOptions(folder / "options.txt");
    WriteFile(folder / "options_set", "", 0);
  }
}

}  // namespace example_runner
