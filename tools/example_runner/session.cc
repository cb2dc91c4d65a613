#include "tools/example_runner/session.h"

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/tensor_dimension_limit.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/runtime.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <sstream>

#include "tools/example_runner/failure.h"

namespace example_runner {
namespace {

namespace runtime = executorch::runtime;

thread_local std::vector<std::string> complaints;

void Log(et_timestamp_t, et_pal_log_level_t level, const char* file, const char*, size_t line,
         const char* message, size_t) {
  if (level == kError || level == kFatal) {
    complaints.emplace_back(message);
    std::cerr << '[' << file << ':' << line << "] " << message << std::endl;
  }
}

void Check(runtime::Error error, Status status, const std::string& doing) {
  if (error != runtime::Error::Ok) {
    std::ostringstream message;
    message << doing << " failed with error 0x" << std::hex << static_cast<int>(error);
    for (size_t at = 0; at < complaints.size(); ++at) {
      message << (at ? "; " : ": ") << complaints[at];
    }
    throw Failure(status, message.str());
  }
  complaints.clear();
}

}  // namespace

void StartRuntime() {
  runtime::register_pal(runtime::PalImpl::create(Log, __FILE__));
  runtime::runtime_init();
}

std::vector<std::string> Delegates() {
  std::vector<std::string> names;
  for (size_t at = 0; at < runtime::get_num_registered_backends(); ++at) {
    names.emplace_back(*runtime::get_backend_name(at));
  }
  return names;
}

std::vector<std::string> Kernels() {
  std::vector<std::string> names;
  for (const auto& kernel : runtime::get_registered_kernels()) {
    names.emplace_back(kernel.name_);
  }
  return names;
}

void Values::AddTensor(ScalarType type, std::vector<int32_t> sizes, std::vector<uint8_t> dim_order,
                       std::vector<uint8_t> data) {
  // The runtime would abort on any of these.
  std::vector<uint8_t> dims(sizes.size());
  std::iota(dims.begin(), dims.end(), 0);
  bool sound = runtime::isValid(type) && sizes.size() <= runtime::kTensorDimensionLimit &&
               std::is_permutation(dims.begin(), dims.end(), dim_order.begin(), dim_order.end());
  size_t bytes = sound ? runtime::elementSize(type) : 0;
  for (const int32_t size : sizes) {
    sound = sound && size >= 0 && !__builtin_mul_overflow(bytes, size, &bytes);
  }
  if (!sound || bytes != data.size()) {
    throw Failure(kWrongUse, "a tensor's dtype, shape, dimension order and data do not agree");
  }
  // An empty tensor needs an address too.
  data.reserve(1);
  tensors.push_back(executorch::extension::make_tensor_ptr(std::move(sizes), std::move(data),
                                                           std::move(dim_order), {}, type));
  list.emplace_back(*tensors.back());
}

Session::Session(std::unique_ptr<Module> module) : module_(std::move(module)) {
  const auto thoroughly = runtime::Program::Verification::InternalConsistency;
  Check(module_->load(thoroughly), kLoadFailed, "loading the program");
}

bool Session::HasSharedState(const std::string& method) {
  const auto meta = module_->method_meta(method);
  Check(meta.error(), kLoadFailed, "finding the method " + method);
  return meta->num_memory_planned_buffers() > 1;
}

void Session::Load(const std::string& method, runtime::HierarchicalAllocator* planned_memory) {
  const auto meta = module_->method_meta(method);
  Check(meta.error(), kLoadFailed, "finding the method " + method);
  for (size_t at = 0; at < meta->num_backends(); ++at) {
    const char* delegate = *meta->get_backend_name(at);
    if (!runtime::get_backend_class(delegate)) {
      throw Failure(kLoadFailed, std::string("the program needs the delegate ") + delegate +
                                     ", which this runner was built without. See -list_delegates");
    }
  }
  Check(module_->load_method(method, planned_memory), kLoadFailed, "loading " + method);
}

std::vector<EValue> Session::Run(const std::string& method, const Values& inputs) {
  auto outputs = module_->execute(method, inputs.list);
  Check(outputs.error(), kRunFailed, "running " + method);
  return *outputs;
}

}  // namespace example_runner
