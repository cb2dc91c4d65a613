#include "tools/example_runner/race.h"

#include <chrono>
#include <future>
#include <optional>
#include <string_view>

#include "tools/example_runner/folder.h"
#include "tools/example_runner/manifest.h"
#include "tools/example_runner/options.h"
#include "tools/example_runner/processor.h"

namespace example_runner {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough for threads that share one core to interrupt each other some hundred times.
constexpr auto kDuration = std::chrono::milliseconds(600);
constexpr int kFewestRounds = 2;

size_t Digest(const std::vector<EValue>& outputs) {
  size_t digest = 0;
  for (const EValue& value : outputs) {
    if (!value.isTensor()) continue;
    const Tensor& tensor = value.toTensor();
    const std::string_view bytes(tensor.const_data_ptr<char>(), tensor.nbytes());
    digest = 31 * digest + std::hash<std::string_view>()(bytes);
  }
  return digest;
}

class Racer {
 public:
  explicit Racer(const std::filesystem::path& folder)
      : folder_(folder), reloads_(std::filesystem::exists(folder / "has_state")) {
    Reload();
    for (const Call& call : manifest_.calls) {
      alone_.push_back(Digest(session_->Run(call.method, call.inputs)));
    }
    // A program may write to its inputs, which then must be read again too.
    reloads_ = reloads_ || !Round(false);
  }

  void RunUntil(Clock::time_point end) {
    for (int round = 0; round < kFewestRounds || Clock::now() < end; ++round) {
      if (reloads_) Reload();
      if (!Round(true)) return;
    }
  }

 private:
  void Reload() {
    session_.reset();
    manifest_ = ReadManifest(folder_);
    session_ = LoadSession(manifest_);
  }

  // Whether every call gave what it gave alone.
  bool Round(bool reports) {
    for (size_t at = 0; at < alone_.size(); ++at) {
      const auto outputs = session_->Run(manifest_.calls[at].method, manifest_.calls[at].inputs);
      if (Digest(outputs) != alone_[at]) {
        if (reports) WriteOutputs(outputs, folder_, "output." + std::to_string(at));
        return false;
      }
    }
    return true;
  }

  std::filesystem::path folder_;
  bool reloads_;
  Manifest manifest_;
  std::optional<Session> session_;
  std::vector<size_t> alone_;
};

}  // namespace

void RunRace(const Flags& flags) {
  const std::filesystem::path root = flags.race;
  UseThreads(flags.threads);
  SetOptionsOf(root);
  std::vector<std::unique_ptr<Racer>> racers;
  while (std::filesystem::exists(root / std::to_string(racers.size()))) {
    racers.push_back(std::make_unique<Racer>(root / std::to_string(racers.size())));
  }
  std::vector<std::future<void>> threads;
  const auto end = Clock::now() + kDuration;
  for (const auto& racer : racers) {
    threads.push_back(std::async(std::launch::async, &Racer::RunUntil, racer.get(), end));
  }
  for (auto& thread : threads) {
    thread.get();
  }
}

}  // namespace example_runner
