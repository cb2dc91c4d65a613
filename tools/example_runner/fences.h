// Memory that shows when it is overrun.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tools/example_runner/failure.h"

namespace example_runner {

// A block that is followed by the padding which XNNPACK may read, and then by pages that nothing
// may touch. It lasts as long as the process. `what` names it in errors.
uint8_t* AllocateFenced(size_t size, uint8_t padding_fill, const char* what);

// From now on, touching such a page ends the process with a message, and with this status.
void WatchFences(Status status);

// Throws if the padding of any block has been written.
void CheckPadding(Status status);

}  // namespace example_runner
