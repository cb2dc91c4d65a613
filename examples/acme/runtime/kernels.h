// Acme's kernels, which know nothing of ExecuTorch.
#pragma once

#include <cstdint>

namespace acme {

enum class Code : int32_t { kAdd, kSub, kMul, kDiv, kNeg, kRelu };

// A contiguous tensor.
struct View {
  float* data;
  const int32_t* sizes;
  int64_t rank;
};

// Broadcasts both operands to the sizes of `out`. A unary kernel ignores `right`.
void Run(Code code, float alpha, View left, View right, View out);

}  // namespace acme
