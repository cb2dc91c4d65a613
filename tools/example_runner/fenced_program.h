// A program that is loaded with each tensor, input and weight in a fenced block of its own.
#pragma once

#include <map>
#include <optional>

#include "tools/example_runner/manifest.h"
#include "tools/example_runner/session.h"

namespace example_runner {

class FencedProgram {
 public:
  // Planned tensors start as `planned_fill`, and what lies around each block is `padding_fill`.
  FencedProgram(const Manifest& manifest, uint8_t planned_fill, uint8_t padding_fill);

  // Also fails if the call overran a block, or changed an input that it does not return.
  std::vector<EValue> Run(const std::string& method, const Values& inputs);

 private:
  struct Plan {
    std::vector<executorch::runtime::Span<uint8_t>> arenas;
    std::optional<executorch::runtime::HierarchicalAllocator> memory;
    // By place, where each planned input is kept, if no other tensor ever is.
    std::map<size_t, const uint8_t*> inputs;
  };

  void SeparateTensors(std::vector<uint8_t>& program, const Manifest& manifest, uint8_t fill);

  uint8_t padding_fill_;
  std::map<std::string, Plan> plans_;
  std::optional<Session> session_;
};

}  // namespace example_runner
