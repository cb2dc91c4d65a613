// How the runner ends when it cannot go on.
#pragma once

#include <stdexcept>
#include <string>

namespace example_runner {

// The last two are those of the --executor_command protocol.
enum Status { kWrongOutput = 1, kWrongUse = 2, kLoadFailed = 10, kRunFailed = 11 };

struct Failure : std::runtime_error {
  Failure(Status status, const std::string& message) : runtime_error(message), status(status) {}
  Status status;
};

}  // namespace example_runner
