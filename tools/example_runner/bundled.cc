#include "tools/example_runner/bundled.h"

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/data_loader/buffer_data_loader.h>

#include <cstdlib>
#include <cstring>
#include <iostream>

#include "bundled_program_schema_generated.h"
#include "tools/example_runner/failure.h"
#include "tools/example_runner/files.h"
#include "tools/example_runner/outputs.h"
#include "tools/example_runner/session.h"

namespace example_runner {
namespace {

namespace schema = bundled_program_flatbuffer;
using executorch::etdump::ETDumpGen;
using executorch::extension::BufferDataLoader;
using executorch::runtime::EventTracerDebugLogLevel;

constexpr size_t kAlignment = 64;

size_t Aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

// Goes on counting when it is full. ExecuTorch's own sink would abort the run.
struct DebugBuffer : executorch::etdump::DataSinkBase {
  explicit DebugBuffer(size_t limit) : limit(limit) {}

  executorch::runtime::Result<size_t> write(const void* data, size_t size) override {
    const size_t offset = Aligned(needed);
    needed = offset + size;
    if (needed <= limit) {
      bytes.resize(needed);
      std::copy_n(static_cast<const uint8_t*>(data), size, bytes.begin() + offset);
    }
    return offset;
  }
  size_t get_used_bytes() const override { return needed; }

  size_t limit, needed = 0;
  std::vector<uint8_t> bytes;
};

// A flatbuffer may leave out any vector.
template <typename Item>
std::vector<Item> Items(const flatbuffers::Vector<Item>* vector) {
  return vector ? std::vector<Item>(vector->begin(), vector->end()) : std::vector<Item>();
}

Values ValuesOf(const flatbuffers::Vector<flatbuffers::Offset<schema::Value>>* stored) {
  Values values;
  for (size_t at = 0; stored && at < stored->size(); ++at) {
    const schema::Value* value = stored->Get(at);
    if (const auto* tensor = value->val_as_Tensor()) {
      values.AddTensor(static_cast<ScalarType>(tensor->scalar_type()), Items(tensor->sizes()),
                       Items(tensor->dim_order()), Items(tensor->data()));
    } else if (const auto* whole = value->val_as_Int()) {
      values.list.emplace_back(whole->int_val());
    } else if (const auto* flag = value->val_as_Bool()) {
      values.list.emplace_back(flag->bool_val());
    } else if (const auto* real = value->val_as_Double()) {
      values.list.emplace_back(real->double_val());
    } else {
      throw Failure(kWrongUse, "the test set has a value of an unknown kind");
    }
  }
  return values;
}

const schema::BundledProgram& Verified(const std::vector<uint8_t>& file, const std::string& name) {
  if (file.size() < FLATBUFFERS_MAX_BUFFER_SIZE) {
    flatbuffers::Verifier verifier(file.data(), file.size());
    if (schema::VerifyBundledProgramBuffer(verifier)) {
      const auto& bundle = *schema::GetBundledProgram(file.data());
      const auto* suites = bundle.method_test_suites();
      if (!bundle.program() || !suites || !suites->size() || !suites->Get(0)->method_name()) {
        throw Failure(kWrongUse, name + " holds no program with a test set");
      }
      return bundle;
    }
  }
  throw Failure(kWrongUse, name + " is truncated, damaged, or not a bundled program");
}

void WriteDump(ETDumpGen& tracer, const DebugBuffer& buffer, const Flags& flags) {
  if (buffer.needed > buffer.limit) {
    throw Failure(kWrongUse, "the debug buffer is too small: this run needs -debug_buffer_size=" +
                                 std::to_string(buffer.needed));
  }
  const auto dump = tracer.get_etdump_data();
  const std::unique_ptr<void, void (*)(void*)> owner(dump.buf, std::free);
  WriteFile(flags.etdump_path, dump.buf, dump.size);
  if (flags.dump_outputs || flags.dump_intermediate_outputs) {
    WriteFile(flags.debug_output_path, buffer.bytes.data(), buffer.bytes.size());
  }
}

}  // namespace

void RunBundled(const Flags& flags) {
  const auto file = ReadFile(flags.bundled_program_path);
  const auto& bundle = Verified(file, flags.bundled_program_path);
  const auto& suite = *bundle.method_test_suites()->Get(0);
  const std::string method = suite.method_name()->str();
  const size_t sets = suite.test_cases() ? suite.test_cases()->size() : 0;
  if (flags.testset_idx >= sets) {
    throw Failure(kWrongUse, "there is no test set " + std::to_string(flags.testset_idx) + ": " +
                                 method + " has " + std::to_string(sets) + ", counted from 0");
  }
  const auto& test_set = *suite.test_cases()->Get(flags.testset_idx);

  DebugBuffer buffer(flags.debug_buffer_size);
  auto* tracer = new ETDumpGen();
  tracer->set_data_sink(&buffer);
  if (flags.dump_intermediate_outputs || flags.dump_outputs) {
    tracer->set_event_tracer_debug_level(flags.dump_intermediate_outputs
                                             ? EventTracerDebugLogLevel::kIntermediateOutputs
                                             : EventTracerDebugLogLevel::kProgramOutputs);
  }
  const bool has_data = !flags.data_path.empty();
  const auto data = has_data ? ReadFile(flags.data_path) : std::vector<uint8_t>();
  Session session(std::make_unique<Module>(
      std::make_unique<BufferDataLoader>(bundle.program()->data(), bundle.program()->size()),
      nullptr, nullptr, std::unique_ptr<ETDumpGen>(tracer),
      has_data ? std::make_unique<BufferDataLoader>(data.data(), data.size()) : nullptr));
  session.Load(method);
  const Values inputs = ValuesOf(test_set.inputs());
  const auto outputs = session.Run(method, inputs);
  WriteDump(*tracer, buffer, flags);
  if (flags.print_output) {
    PrintOutputs(outputs);
  }
  if (flags.output_verification) {
    VerifyOutputs(outputs, ValuesOf(test_set.expected_outputs()).list, flags.rtol, flags.atol);
    std::cout << "The outputs are as expected.\n";
  }
}

}  // namespace example_runner
