// Prints outputs, and checks them against a bundled program's.
#pragma once

#include <vector>

#include "tools/example_runner/session.h"

namespace example_runner {

void PrintOutputs(const std::vector<EValue>& outputs);

// Throws on the first difference. NaN equals NaN, and integers must be equal.
void VerifyOutputs(const std::vector<EValue>& outputs, const std::vector<EValue>& expected,
                   double rtol, double atol);

}  // namespace example_runner
