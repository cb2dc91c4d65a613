// Registers Acme with ExecuTorch's runtime, as the library is loaded.

#include <executorch/runtime/backend/interface.h>

#include <cstring>

#include "kernels.h"

namespace acme {
namespace {

using namespace executorch::runtime;

// What AcmeBackend.preprocess wrote. `left` and `right` are places among the arguments.
struct Instruction {
  Code code;
  float alpha;
  int32_t left, right;
};

View ViewOf(EValue* value) {
  auto& tensor = value->toTensor();
  return {tensor.mutable_data_ptr<float>(), tensor.sizes().data(), tensor.dim()};
}

class AcmeBackend final : public BackendInterface {
 public:
  bool is_available() const override { return true; }

  Result<DelegateHandle*> init(BackendInitContext& context, FreeableBuffer* processed,
                               ArrayRef<CompileSpec>) const override {
    if (processed->size() != sizeof(Instruction)) {
      return Error::InvalidProgram;
    }
    auto* instruction = context.get_runtime_allocator()->allocateInstance<Instruction>();
    if (!instruction) {
      return Error::MemoryAllocationFailed;
    }
    return std::memcpy(instruction, processed->data(), sizeof(Instruction));
  }

  // The arguments are the inputs, and then the output.
  Error execute(BackendExecutionContext&, DelegateHandle* handle, Span<EValue*> args) const override {
    const auto [code, alpha, left, right] = *static_cast<Instruction*>(handle);
    Run(code, alpha, ViewOf(args[left]), ViewOf(args[right]), ViewOf(args[args.size() - 1]));
    return Error::Ok;
  }
};

AcmeBackend backend;
const Error registered = register_backend({"AcmeBackend", &backend});

}  // namespace
}  // namespace acme
