#include "tools/example_runner/x86_level.h"

#include <cstdlib>

namespace {

const char* X86Level() { return std::getenv("ETCONFORM_X86_LEVEL"); }

}  // namespace

// In a static runtime, our cpuinfo_initialize would replace cpuinfo's own.
#if defined(__x86_64__) && defined(__linux__) && !defined(ETCONFORM_STATIC_RUNTIME) && \
    __has_include(<cpuinfo.h>)

#include <cpuinfo.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace {

using Isa = decltype(cpuinfo_isa);

template <typename Record>
Record RecordAt(int file, size_t offset) {
  Record record = {};
  return pread(file, &record, sizeof record, offset) == sizeof record ? record : Record{};
}

size_t SizeInFile(int file, size_t place) {
  const auto header = RecordAt<Elf64_Ehdr>(file, 0);
  for (size_t number = 0; number < header.e_shnum; ++number) {
    const auto table = RecordAt<Elf64_Shdr>(file, header.e_shoff + number * header.e_shentsize);
    if (table.sh_type != SHT_DYNSYM) continue;
    for (size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = RecordAt<Elf64_Sym>(file, table.sh_offset + at);
      if (symbol.st_value == place && symbol.st_size) return symbol.st_size;
    }
  }
  return 0;
}

// As its library's table of symbols has it, or 0. Only glibc's loader would tell.
// It takes no heap, so that a level differs from the native run in its kernels alone.
size_t SizeOfSymbol(const void* address) {
  Dl_info library;
  if (!address || !dladdr(address, &library)) return 0;
  const int file = open(library.dli_fname, O_RDONLY);
  const size_t size =
      SizeInFile(file, static_cast<const char*>(address) - static_cast<char*>(library.dli_fbase));
  close(file);
  return size;
}

// Null if the runtime has none, or one that our header does not describe.
Isa* RuntimesIsa() {
  void* address = dlsym(RTLD_NEXT, "cpuinfo_isa");
  return SizeOfSymbol(address) == sizeof(Isa) ? static_cast<Isa*>(address) : nullptr;
}

#define FEATURE(name) {#name, &Isa::name}
const struct {
  const char* name;
  bool Isa::*field;
} kFeatures[] = {
    FEATURE(sse4_1),     FEATURE(avx),        FEATURE(f16c),       FEATURE(fma3),
    FEATURE(avx2),       FEATURE(avxvnni),    FEATURE(avx512f),    FEATURE(avx512vbmi),
    FEATURE(avx512vnni), FEATURE(avx512bf16), FEATURE(avx512fp16), FEATURE(amx_int8),
};

std::vector<std::string> RuntimesFeatures() {
  std::vector<std::string> names;
  if (const Isa* isa = RuntimesIsa(); isa && cpuinfo_initialize()) {
    for (const auto& [name, field] : kFeatures) {
      if (isa->*field) names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace

// It stands in front of the runtime's own, since XNNPACK chooses its kernels before main starts.
extern "C" __attribute__((visibility("default"))) bool cpuinfo_initialize() {
  static const bool initialized = [] {
    const auto initialize = reinterpret_cast<bool (*)()>(dlsym(RTLD_NEXT, "cpuinfo_initialize"));
    if (!initialize || !initialize()) return false;
    if (Isa* isa = X86Level() ? RuntimesIsa() : nullptr) {
      const Isa real = *isa;
      // The vector extensions lie together, from the oldest on.
      std::fill(&isa->avx, &isa->hle, false);
      isa->gfni = isa->vaes = isa->vpclmulqdq = false;
      if (std::string(X86Level()) == "avx2") {
        for (const auto kept : {&Isa::avx, &Isa::f16c, &Isa::fma3, &Isa::avx2}) {
          isa->*kept = real.*kept;
        }
      }
    }
    return true;
  }();
  return initialized;
}

#else

namespace {

std::vector<std::string> RuntimesFeatures() { return {}; }

}  // namespace

#endif

namespace example_runner {

std::optional<std::vector<std::string>> FeaturesAtX86Level() {
  return X86Level() ? std::optional(RuntimesFeatures()) : std::nullopt;
}

}  // namespace example_runner
