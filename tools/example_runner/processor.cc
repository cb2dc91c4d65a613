#include "tools/example_runner/processor.h"

#include <sys/utsname.h>

#include <cstdint>

#include "tools/example_runner/failure.h"

#ifdef ET_USE_THREADPOOL
#include <executorch/extension/threadpool/threadpool_guard.h>

// threadpool.h needs pthreadpool.h, which the wheel lacks.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  size_t get_thread_count() const;
  bool _unsafe_reset_threadpool(uint32_t count);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool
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

void UseThreads(size_t count) {
#ifdef ET_USE_THREADPOOL
  namespace threadpool = executorch::extension::threadpool;
  if (count == 1) {
    threadpool::NoThreadPoolGuard::set_enabled(true);
    return;
  }
  threadpool::ThreadPool* pool = threadpool::get_threadpool();
  if (pool && pool->_unsafe_reset_threadpool(count) && pool->get_thread_count() == count) return;
#else
  if (count == 1) return;
#endif
  throw Failure(kWrongUse, "the runtime cannot use " + std::to_string(count) + " threads");
}

}  // namespace example_runner
