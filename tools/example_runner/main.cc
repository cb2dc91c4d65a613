// Runs ExecuTorch programs with no Python.

#include <dlfcn.h>

#include <iostream>

#include "tools/example_runner/bundled.h"
#include "tools/example_runner/cpu_features.h"
#include "tools/example_runner/failure.h"
#include "tools/example_runner/flags.h"
#include "tools/example_runner/folder.h"
#include "tools/example_runner/options.h"
#include "tools/example_runner/race.h"
#include "tools/example_runner/session.h"

int main(int argc, char** argv) {
  using namespace example_runner;
  try {
    const Flags flags = ParseFlags(argc, argv);
    StartRuntime();
    if (!flags.delegate.empty() && !dlopen(flags.delegate.c_str(), RTLD_NOW)) {
      throw Failure(kWrongUse, dlerror());
    }
    if (!flags.options_path.empty()) {
      SetOptions(flags.options_path);
    }
    if (flags.help) {
      std::cout << kUsage;
    } else if (flags.list_delegates || flags.list_kernels || flags.list_features) {
      const auto list = flags.list_delegates ? Delegates : flags.list_kernels ? Kernels : Features;
      for (const std::string& name : list()) {
        std::cout << name << '\n';
      }
    } else if (!flags.serve.empty()) {
      ServeFolder(flags);
    } else if (!flags.race.empty()) {
      RunRace(flags);
    } else if (!flags.folder.empty()) {
      RunFolder(flags);
    } else {
#ifdef ETCONFORM_NO_BUNDLED
      throw Failure(kWrongUse, "this runner was built without bundled programs. See -help");
#else
      RunBundled(flags);
#endif
    }
  } catch (const Failure& failure) {
    std::cerr << "example_runner: " << failure.what() << '\n';
    return failure.status;
  }
  return 0;
}
