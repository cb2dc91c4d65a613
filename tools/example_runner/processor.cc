#include "tools/example_runner/processor.h"

#include <executorch/extension/threadpool/threadpool_guard.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "tools/example_runner/failure.h"

#if defined(__linux__) && __has_include(<cpuinfo.h>)
#define HAS_CPUINFO
#include <cpuinfo.h>
#include <dlfcn.h>
#include <link.h>
#endif

// threadpool.h needs pthreadpool.h, which the wheel lacks.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  size_t get_thread_count() const;
  bool _unsafe_reset_threadpool(uint32_t count);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

#ifdef HAS_CPUINFO
namespace {

using Isa = decltype(cpuinfo_isa);

// Null if the runtime has none, or one that our header does not describe.
Isa* RuntimesIsa() {
  void* address = dlsym(RTLD_NEXT, "cpuinfo_isa");
  Dl_info library;
  void* symbol = nullptr;
  const bool found = address && dladdr1(address, &library, &symbol, RTLD_DL_SYMENT) && symbol;
  const bool fits = found && static_cast<ElfW(Sym)*>(symbol)->st_size == sizeof(Isa);
  return fits ? static_cast<Isa*>(address) : nullptr;
}

#define FEATURE(name) {#name, &Isa::name}
const struct {
  const char* name;
  bool Isa::*field;
} kFeatures[] = {
#ifdef __x86_64__
    FEATURE(sse4_1),     FEATURE(avx),        FEATURE(f16c),       FEATURE(fma3),
    FEATURE(avx2),       FEATURE(avxvnni),    FEATURE(avx512f),    FEATURE(avx512vbmi),
    FEATURE(avx512vnni), FEATURE(avx512bf16), FEATURE(avx512fp16), FEATURE(amx_int8),
#else
    FEATURE(crc32), FEATURE(fp16arith), FEATURE(dot), FEATURE(i8mm), FEATURE(bf16),
    FEATURE(sve),   FEATURE(sve2),      FEATURE(sme), FEATURE(sme2),
#endif
};

}  // namespace

#ifdef __x86_64__
// It stands in front of the runtime's own, since XNNPACK chooses its kernels before main starts.
extern "C" __attribute__((visibility("default"))) bool cpuinfo_initialize() {
  static const bool initialized = [] {
    const auto own = reinterpret_cast<bool (*)()>(dlsym(RTLD_NEXT, "cpuinfo_initialize"));
    if (!own || !own()) return false;
    const char* level = std::getenv("ETCONFORM_X86_LEVEL");
    if (Isa* isa = level ? RuntimesIsa() : nullptr) {
      const Isa real = *isa;
      // The vector extensions lie together, from the oldest on.
      std::fill(&isa->avx, &isa->hle, false);
      isa->gfni = isa->vaes = isa->vpclmulqdq = false;
      if (std::string(level) == "avx2") {
        for (const auto kept : {&Isa::avx, &Isa::f16c, &Isa::fma3, &Isa::avx2}) {
          isa->*kept = real.*kept;
        }
      }
    }
    return true;
  }();
  return initialized;
}
#endif
#endif

namespace example_runner {

std::string Platform() {
#if defined(__ANDROID__)
  const std::string system = "android";
#elif defined(__APPLE__)
  const std::string system = "darwin";
#else
  const std::string system = "linux";
#endif
  utsname names;
  return system + "-" + (uname(&names) == 0 ? names.machine : "unknown");
}

std::vector<std::string> Features() {
  std::vector<std::string> names;
#ifdef HAS_CPUINFO
  if (const Isa* isa = RuntimesIsa(); isa && cpuinfo_initialize()) {
    for (const auto& [name, field] : kFeatures) {
      if (isa->*field) names.emplace_back(name);
    }
  }
#endif
  return names;
}

void UseThreads(size_t count) {
  namespace threadpool = executorch::extension::threadpool;
  if (count == 1) {
    threadpool::NoThreadPoolGuard::set_enabled(true);
    return;
  }
  threadpool::ThreadPool* pool = threadpool::get_threadpool();
  if (!pool || !pool->_unsafe_reset_threadpool(count) || pool->get_thread_count() != count) {
    throw Failure(kWrongUse, "the runtime cannot use " + std::to_string(count) + " threads");
  }
}

}  // namespace example_runner
