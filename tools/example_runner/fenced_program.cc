#include "tools/example_runner/fenced_program.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "program_generated.h"
#include "tools/example_runner/fences.h"
#include "tools/example_runner/files.h"

namespace example_runner {
namespace {

namespace runtime = executorch::runtime;
namespace pte = executorch_flatbuffer;

// Where `share_mutable_buffers` puts state.
constexpr uint32_t kSharedArena = 2;

class FencedLoader : public runtime::DataLoader {
 public:
  FencedLoader(std::vector<uint8_t> file, uint8_t fill) : file_(std::move(file)), fill_(fill) {}

  runtime::Result<runtime::FreeableBuffer> load(size_t offset, size_t size,
                                                const SegmentInfo& segment) const override {
    uint8_t* block = AllocateFenced(size, fill_, "a constant");
    const runtime::Error error = load_into(offset, size, segment, block);
    if (error != runtime::Error::Ok) return error;
    return runtime::FreeableBuffer(block, size, nullptr);
  }

  runtime::Error load_into(size_t offset, size_t size, const SegmentInfo&,
                           void* buffer) const override {
    if (offset > file_.size() || size > file_.size() - offset) {
      return runtime::Error::InvalidArgument;
    }
    std::memcpy(buffer, file_.data() + offset, size);
    return runtime::Error::Ok;
  }

  runtime::Result<size_t> size() const override { return file_.size(); }

 private:
  std::vector<uint8_t> file_;
  uint8_t fill_;
};

size_t BytesOf(const pte::Tensor& tensor) {
  size_t bytes = runtime::elementSize(static_cast<ScalarType>(tensor.scalar_type()));
  for (const int32_t size : *tensor.sizes()) bytes *= size;
  return bytes;
}

}  // namespace

FencedProgram::FencedProgram(const Manifest& manifest, uint8_t planned_fill, uint8_t padding_fill)
    : padding_fill_(padding_fill) {
  if (manifest.data_files.size() > 1) throw Failure(kWrongUse, "-fence takes one data file");
  WatchFences(kLoadFailed);
  // Only a program that the runtime has verified is safe to edit.
  Session(std::make_unique<Module>(manifest.program, Module::LoadMode::Mmap));
  std::vector<uint8_t> program = ReadFile(manifest.program);
  SeparateTensors(program, manifest, planned_fill);
  std::unique_ptr<FencedLoader> data;
  for (const std::string& file : manifest.data_files) {
    data = std::make_unique<FencedLoader>(ReadFile(file), padding_fill);
  }
  auto loader = std::make_unique<FencedLoader>(std::move(program), padding_fill);
  session_.emplace(
      std::make_unique<Module>(std::move(loader), nullptr, nullptr, nullptr, std::move(data)));
  for (const std::string& method : manifest.methods) {
    Plan& plan = plans_[method];
    plan.memory.emplace(runtime::Span(plan.arenas.data(), plan.arenas.size()));
    session_->Load(method, &*plan.memory);
  }
  CheckPadding(kLoadFailed);
  WatchFences(kRunFailed);
}

// In one arena, a tensor's overrun would land in its neighbour. So each is given a new arena.
// Tensors of one place and size stay together: one may be a view of another.
void FencedProgram::SeparateTensors(std::vector<uint8_t>& program, const Manifest& manifest,
                                    uint8_t fill) {
  const auto filled = [&](size_t size) {
    uint8_t* block = AllocateFenced(size, padding_fill_, "a tensor");
    std::memset(block, fill, size);
    return block;
  };
  std::map<std::tuple<std::string, uint32_t, uint64_t, size_t>, uint8_t*> places;
  for (const auto* method : *pte::GetProgram(program.data())->execution_plan()) {
    const std::string name = method->name()->str();
    if (!std::count(manifest.methods.begin(), manifest.methods.end(), name)) continue;
    Plan& plan = plans_[name];
    // A delegate's scratch space stays in these.
    for (size_t id = 1; id < method->non_const_buffer_sizes()->size(); ++id) {
      const size_t size = method->non_const_buffer_sizes()->Get(id);
      plan.arenas.emplace_back(filled(size), size);
    }
    std::map<size_t, const uint8_t*> blocks;
    std::map<const uint8_t*, int> tenants;
    for (size_t at = 0; at < method->values()->size(); ++at) {
      const auto* tensor = method->values()->Get(at)->val_as_Tensor();
      const auto* place = tensor ? tensor->allocation_info() : nullptr;
      if (!place) continue;
      const uint64_t offset =
          uint64_t{place->memory_offset_high()} << 32 | place->memory_offset_low();
      const size_t size = BytesOf(*tensor);
      const uint32_t id = place->memory_id();
      uint8_t*& block = places[{id == kSharedArena ? "" : name, id, offset, size}];
      if (!block) block = filled(size);
      ++tenants[blocks[at] = block];
      // An offset of 0 is not stored, and so cannot be edited. The arena moves instead.
      plan.arenas.emplace_back(block - offset, offset + size);
      auto* table = reinterpret_cast<flatbuffers::Table*>(
          const_cast<pte::AllocationDetails*>(place));
      table->SetField<uint32_t>(pte::AllocationDetails::VT_MEMORY_ID, plan.arenas.size());
    }
    for (size_t at = 0; at < method->inputs()->size(); ++at) {
      const auto block = blocks.find(method->inputs()->Get(at));
      if (block != blocks.end() && tenants[block->second] == 1) plan.inputs[at] = block->second;
    }
  }
}

std::vector<EValue> FencedProgram::Run(const std::string& method, const Values& inputs) {
  Values fenced = inputs;
  std::multimap<size_t, const uint8_t*> copies(plans_[method].inputs.begin(),
                                               plans_[method].inputs.end());
  for (size_t at = 0; at < inputs.list.size(); ++at) {
    if (!inputs.list[at].isTensor()) continue;
    const Tensor& given = inputs.list[at].toTensor();
    uint8_t* block = AllocateFenced(given.nbytes(), padding_fill_, "an input");
    std::memcpy(block, given.const_data_ptr(), given.nbytes());
    copies.emplace(at, block);
    fenced.tensors.push_back(executorch::extension::make_tensor_ptr(
        {given.sizes().begin(), given.sizes().end()}, block,
        {given.dim_order().begin(), given.dim_order().end()}, {}, given.scalar_type()));
    fenced.list[at] = *fenced.tensors.back();
  }
  const std::vector<EValue> outputs = session_->Run(method, fenced);
  CheckPadding(kRunFailed);
  for (const auto& [at, copy] : copies) {
    const Tensor& given = inputs.list[at].toTensor();
    const auto is_copy = [copy = copy](const EValue& output) {
      return output.isTensor() && output.toTensor().const_data_ptr() == copy;
    };
    if (std::none_of(outputs.begin(), outputs.end(), is_copy) &&
        std::memcmp(copy, given.const_data_ptr(), given.nbytes())) {
      throw Failure(kRunFailed, "an input was overwritten: number " + std::to_string(at));
    }
  }
  return outputs;
}

}  // namespace example_runner
