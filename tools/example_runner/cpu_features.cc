#include "tools/example_runner/cpu_features.h"

#include <cstdint>

#include "tools/example_runner/x86_level.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

namespace example_runner {
namespace {

struct Feature {
  const char* name;
  bool present;
};

#if defined(__x86_64__)

std::vector<Feature> Detected() {
  enum Register { kEax, kEbx, kEcx, kEdx };
  const auto has = [](unsigned leaf, unsigned subleaf, Register holder, int bit) {
    unsigned words[4] = {};
    __get_cpuid_count(leaf, subleaf, &words[kEax], &words[kEbx], &words[kEcx], &words[kEdx]);
    return (words[holder] >> bit & 1) != 0;
  };
  // An extension is of use only if the system saves its registers.
  uint32_t saved = 0;
  if (has(1, 0, kEcx, 27)) asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const bool ymm = (saved & 0x6) == 0x6, zmm = (saved & 0xe6) == 0xe6;
  return {
      {"sse4_1", has(1, 0, kEcx, 19)},
      {"avx", ymm && has(1, 0, kEcx, 28)},
      {"f16c", ymm && has(1, 0, kEcx, 29)},
      {"fma3", ymm && has(1, 0, kEcx, 12)},
      {"avx2", ymm && has(7, 0, kEbx, 5)},
      {"avxvnni", ymm && has(7, 1, kEax, 4)},
      {"avx512f", zmm && has(7, 0, kEbx, 16)},
      {"avx512vbmi", zmm && has(7, 0, kEcx, 1)},
      {"avx512vnni", zmm && has(7, 0, kEcx, 11)},
      {"avx512bf16", zmm && has(7, 1, kEax, 5)},
      {"avx512fp16", zmm && has(7, 0, kEdx, 23)},
      {"amx_int8", zmm && has(7, 0, kEdx, 25)},
  };
}

#elif defined(__APPLE__)

std::vector<Feature> Detected() {
  const auto has = [](const std::string& key) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(("hw.optional." + key).c_str(), &value, &size, nullptr, 0) == 0 && value;
  };
  return {
      {"crc32", has("armv8_crc32")},    {"fp16arith", has("arm.FEAT_FP16")},
      {"dot", has("arm.FEAT_DotProd")}, {"i8mm", has("arm.FEAT_I8MM")},
      {"bf16", has("arm.FEAT_BF16")},   {"sme", has("arm.FEAT_SME")},
      {"sme2", has("arm.FEAT_SME2")},
  };
}

#else

// The bits are Linux's, by number, since an older C library has no names for the newer ones.
std::vector<Feature> Detected() {
  [[maybe_unused]] const auto has = [](unsigned long word, int bit) {
    return (getauxval(word) >> bit & 1) != 0;
  };
  return {
#if defined(__aarch64__)
      {"crc32", has(AT_HWCAP, 7)},   {"fp16arith", has(AT_HWCAP, 9) && has(AT_HWCAP, 10)},
      {"dot", has(AT_HWCAP, 20)},    {"i8mm", has(AT_HWCAP2, 13)},
      {"bf16", has(AT_HWCAP2, 14)},  {"sve", has(AT_HWCAP, 22)},
      {"sve2", has(AT_HWCAP2, 1)},   {"sme", has(AT_HWCAP2, 23)},
      {"sme2", has(AT_HWCAP2, 37)},
#endif
  };
}

#endif

}  // namespace

std::vector<std::string> Features() {
#if defined(__x86_64__)
  if (auto left = FeaturesAtX86Level()) return *left;
#endif
  std::vector<std::string> names;
  for (const auto& [name, present] : Detected()) {
    if (present) names.emplace_back(name);
  }
  return names;
}

}  // namespace example_runner
