#include "tools/example_runner/folder.h"

#include <unistd.h>

#include <iostream>

#include "tools/example_runner/cpu_features.h"
#include "tools/example_runner/failure.h"
#include "tools/example_runner/fenced_program.h"
#include "tools/example_runner/files.h"
#include "tools/example_runner/manifest.h"
#include "tools/example_runner/options.h"
#include "tools/example_runner/processor.h"
#include "tools/example_runner/session.h"

namespace example_runner {
namespace {

template <typename Program>
void Serve(Program& program, const std::filesystem::path& folder, int replies) {
  const auto reply = [&] {
    if (write(replies, "\n", 1) != 1) throw Failure(kWrongUse, "cannot reply");
  };
  reply();
  Manifest asked;
  for (std::string line; std::getline(std::cin, line);) {
    if (!line.empty()) {
      AddLine(line, folder, asked);
      continue;
    }
    for (const Call& call : asked.calls) {
      WriteOutputs(program.Run(call.method, call.inputs), folder, "output");
    }
    asked.calls.clear();
    reply();
  }
}

void DescribeDevice(const std::filesystem::path& folder) {
  std::string text = "platform " + Platform() + "\n";
  for (const std::string& name : Features()) {
    text += "feature " + name + "\n";
  }
  WriteFile(folder / "device.txt", text.data(), text.size());
}

}  // namespace

Session LoadSession(const Manifest& manifest) {
  const auto open = [&](bool share_arenas) {
    return Session(std::make_unique<Module>(manifest.program, manifest.data_files,
                                            Module::LoadMode::Mmap, nullptr, nullptr, nullptr,
                                            share_arenas));
  };
  Session session = open(false);
  // Not always: in shared arenas, one method overwrites the state that another keeps to itself.
  if (manifest.methods.size() > 1 && session.HasSharedState(manifest.methods.front())) {
    session = open(true);
  }
  for (const std::string& method : manifest.methods) {
    session.Load(method);
  }
  return session;
}

void RunFolder(const Flags& flags) {
  const std::filesystem::path folder = flags.folder;
  // First: the harness asks with a folder that has no program.
  DescribeDevice(folder);
  const Manifest manifest = ReadManifest(folder);
  UseThreads(flags.threads);
  SetOptionsOf(folder);
  Session session = LoadSession(manifest);
  WriteFile(folder / "loaded", "", 0);
  for (size_t at = 0; at < manifest.calls.size(); ++at) {
    const Call& call = manifest.calls[at];
    WriteOutputs(session.Run(call.method, call.inputs), folder, "output." + std::to_string(at));
  }
}

void ServeFolder(const Flags& flags) {
  // What a delegate prints must not pass for a reply.
  const int replies = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const Manifest manifest = ReadManifest(flags.serve);
  UseThreads(flags.threads);
  SetOptionsOf(flags.serve);
  if (flags.fence) {
#ifdef ETCONFORM_NO_FENCES
    throw Failure(kWrongUse, "this runner was built without flatbuffers, so it cannot fence");
#else
    FencedProgram program(manifest, flags.planned_fill, flags.padding_fill);
    Serve(program, flags.serve, replies);
#endif
  } else {
    Session session = LoadSession(manifest);
    Serve(session, flags.serve, replies);
  }
}

}  // namespace example_runner
