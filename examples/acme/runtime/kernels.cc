#include "kernels.h"

namespace acme {
namespace {

// Two of these are wrong on purpose. The README's tutorial mends one.
float Apply(Code code, float alpha, float x, float y) {
  switch (code) {
    case Code::kAdd: return x + y;
    case Code::kSub: return x - alpha * y;
    case Code::kMul: return x * y;
    case Code::kDiv: return x / y;
    case Code::kNeg: return -x;
    case Code::kRelu: return x > 0 ? x : 0;
  }
  return 0;
}

// The element of `operand` that goes into element `index` of `out`.
float At(View operand, View out, int64_t index) {
  int64_t offset = 0, stride = 1;
  for (int64_t back = 1; back <= operand.rank; ++back) {
    const int64_t size = operand.sizes[operand.rank - back], full = out.sizes[out.rank - back];
    offset += index % full % size * stride;
    index /= full;
    stride *= size;
  }
  return operand.data[offset];
}

}  // namespace

void Run(Code code, float alpha, View left, View right, View out) {
  int64_t count = 1;
  for (int64_t dim = 0; dim < out.rank; ++dim) {
    count *= out.sizes[dim];
  }
  for (int64_t index = 0; index < count; ++index) {
    out.data[index] = Apply(code, alpha, At(left, out, index), At(right, out, index));
  }
}

}  // namespace acme
