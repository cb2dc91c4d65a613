// One loaded program. Every error of the runtime becomes a `Failure` that quotes its log.
#pragma once

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <memory>
#include <string>
#include <vector>

namespace example_runner {

using executorch::aten::ScalarType;
using executorch::aten::Tensor;
using executorch::extension::Module;
using executorch::runtime::EValue;

// Call once, before anything else here.
void StartRuntime();

std::vector<std::string> Delegates();
std::vector<std::string> Kernels();

// The arguments of one call, and the tensors that they point to.
struct Values {
  std::vector<EValue> list;
  std::vector<executorch::extension::TensorPtr> tensors;

  // `data` is in the order of memory, which `dim_order` gives.
  void AddTensor(ScalarType type, std::vector<int32_t> sizes, std::vector<uint8_t> dim_order,
                 std::vector<uint8_t> data);
};

class Session {
 public:
  explicit Session(std::unique_ptr<Module> module);

  // Whether the method has a second arena, which is where `share_mutable_buffers` puts state.
  bool HasSharedState(const std::string& method);
  void Load(const std::string& method,
            executorch::runtime::HierarchicalAllocator* planned_memory = nullptr);
  // The outputs last until the next call.
  std::vector<EValue> Run(const std::string& method, const Values& inputs);

 private:
  std::unique_ptr<Module> module_;
};

}  // namespace example_runner
