#include "tools/example_runner/fences.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace example_runner {
namespace {

// XNN_EXTRA_BYTES, and the alignment of planned tensors.
constexpr size_t kPadding = 16, kTensorAlignment = 16;
// Wide, so that a kernel which steps by rows cannot jump it.
constexpr size_t kFence = 1 << 20;

struct Block {
  uint8_t *first_page, *start, *end, *fence;
  uint8_t padding_fill;
  const char* what;
};

std::vector<Block> blocks;
Status status_on_fault;

size_t RoundedUp(size_t size, size_t step) { return (size + step - 1) / step * step; }

int Describe(char* text, size_t room, const char* access, const uint8_t* at, const Block& block) {
  const bool before = at < block.start;
  return std::snprintf(text, room, "out of bounds: %s %s of %s, at byte %td of %td",
                       access, before ? "before the start" : "past the end", block.what,
                       at - block.start, block.end - block.start);
}

void OnFault(int number, siginfo_t* fault, void*) {
  const auto* at = static_cast<const uint8_t*>(fault->si_addr);
  for (const Block& block : blocks) {
    if (at >= block.first_page - kFence && at < block.fence + kFence) {
      char text[256];
      Describe(text, sizeof text, "a read or write", at, block);
      dprintf(STDERR_FILENO, "\nexample_runner: %s\n", text);
      _exit(status_on_fault);
    }
  }
  signal(number, SIG_DFL);
  raise(number);
}

}  // namespace

uint8_t* AllocateFenced(size_t size, uint8_t padding_fill, const char* what) {
  const size_t padded = RoundedUp(size, kTensorAlignment) + kPadding;
  const size_t open = RoundedUp(padded, sysconf(_SC_PAGESIZE));
  void* whole = mmap(nullptr, open + 2 * kFence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uint8_t* first_page = static_cast<uint8_t*>(whole) + kFence;
  if (whole == MAP_FAILED || mprotect(first_page, open, PROT_READ | PROT_WRITE)) {
    throw Failure(kWrongUse, "the program has more tensors than this machine can fence");
  }
  uint8_t* start = first_page + open - padded;
  const Block block = {first_page, start, start + size, first_page + open, padding_fill, what};
  std::fill(block.first_page, block.start, padding_fill);
  std::fill(block.end, block.fence, padding_fill);
  blocks.push_back(block);
  return start;
}

void WatchFences(Status status) {
  status_on_fault = status;
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO;
  for (const int number : {SIGSEGV, SIGBUS}) sigaction(number, &action, nullptr);
}

void CheckPadding(Status status) {
  for (const Block& block : blocks) {
    const auto written = [&](uint8_t byte) { return byte != block.padding_fill; };
    const uint8_t* at = std::find_if(block.first_page, block.start, written);
    if (at == block.start) at = std::find_if(block.end, block.fence, written);
    if (at != block.fence) {
      char text[256];
      Describe(text, sizeof text, "a write", at, block);
      throw Failure(status, text);
    }
  }
}

}  // namespace example_runner
