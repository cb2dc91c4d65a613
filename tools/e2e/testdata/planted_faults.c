// Preloaded, it spoils XNNPACK's elementwise kernels in the way that PLANTED names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void Parallelize(void* pool, void* task, void* context, size_t bytes, size_t tile,
                         uint32_t flags);
Parallelize pthreadpool_parallelize_1d_tile_1d_dynamic;

static int planted(const char* name) { return !strcmp(getenv("PLANTED"), name); }

void pthreadpool_parallelize_1d_tile_1d_dynamic(void* pool, void* task, void* context, size_t bytes,
                                                size_t tile, uint32_t flags) {
  // Python loads the runtime out of sight of RTLD_NEXT.
  void* library = dlopen("libexecutorch_threadpool.so", RTLD_LAZY | RTLD_NOLOAD);
  Parallelize* real = (Parallelize*)dlsym(library, __func__);
  size_t (*count)(void*) = (size_t(*)(void*))dlsym(library, "pthreadpool_get_threads_count");
  const int is_split = count(pool) > 1 && bytes > tile;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (planted("short") || (planted("last_thread") && is_split)) bytes -= 4;
  if (planted("race") && is_split) bytes -= 4 * (1 + now.tv_nsec / 1000 % 1000);
  if (planted("one_more")) bytes += 4;
  if (planted("many_more")) bytes += 64;
  if (planted("crash")) raise(SIGSEGV);
  real(pool, task, context, bytes, tile, flags);
}
