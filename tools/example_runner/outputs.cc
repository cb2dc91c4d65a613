#include "tools/example_runner/outputs.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <sstream>

#include "tools/example_runner/failure.h"

namespace example_runner {
namespace {

namespace aten = executorch::aten;

// An integer stays one, since a double would lose the low bits of an int64.
struct Number {
  bool is_float;
  double real;
  int64_t whole;
};

template <typename Type>
Number NumberOf(Type value) {
  if constexpr (std::is_integral_v<Type>) {
    return {false, 0, static_cast<int64_t>(value)};
  } else {
    return {true, static_cast<double>(value), 0};
  }
}

std::ostream& operator<<(std::ostream& stream, const Number& number) {
  return number.is_float ? stream << number.real : stream << number.whole;
}

// In row-major order, whatever the layout. A complex element has two `parts`.
template <typename Type>
std::vector<Number> Read(const Tensor& tensor, size_t parts = 1) {
  std::vector<Number> numbers;
  for (ssize_t element = 0; element < tensor.numel(); ++element) {
    size_t offset = 0;
    for (ssize_t dim = tensor.dim() - 1, rest = element; dim >= 0; rest /= tensor.size(dim--)) {
      offset += rest % tensor.size(dim) * tensor.strides()[dim];
    }
    for (size_t part = 0; part < parts; ++part) {
      numbers.push_back(NumberOf(tensor.const_data_ptr<Type>()[offset * parts + part]));
    }
  }
  return numbers;
}

std::vector<Number> Numbers(const EValue& value) {
  if (value.isInt()) return {NumberOf(value.toInt())};
  if (value.isBool()) return {NumberOf(value.toBool())};
  if (value.isDouble()) return {NumberOf(value.toDouble())};
  if (!value.isTensor()) return {};
  const Tensor& tensor = value.toTensor();
  switch (tensor.scalar_type()) {
    case ScalarType::Bool:
    case ScalarType::Byte: return Read<uint8_t>(tensor);
    case ScalarType::Char: return Read<int8_t>(tensor);
    case ScalarType::Short: return Read<int16_t>(tensor);
    case ScalarType::Int: return Read<int32_t>(tensor);
    case ScalarType::Long: return Read<int64_t>(tensor);
    case ScalarType::Half: return Read<aten::Half>(tensor);
    case ScalarType::BFloat16: return Read<aten::BFloat16>(tensor);
    case ScalarType::Float: return Read<float>(tensor);
    case ScalarType::Double: return Read<double>(tensor);
    case ScalarType::ComplexFloat: return Read<float>(tensor, 2);
    case ScalarType::ComplexDouble: return Read<double>(tensor, 2);
    default: throw Failure(kWrongUse, "cannot read an output of this dtype");
  }
}

std::string Form(const EValue& value) {
  if (!value.isTensor()) {
    return value.isInt() ? "int" : value.isBool() ? "bool" : value.isDouble() ? "float" : "other";
  }
  std::string sizes;
  for (const auto size : value.toTensor().sizes()) {
    sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  }
  return executorch::runtime::toString(value.toTensor().scalar_type()) + ("[" + sizes + "]");
}

bool Close(const Number& got, const Number& wanted, double rtol, double atol) {
  if (!wanted.is_float) return got.whole == wanted.whole;
  if (std::isnan(wanted.real)) return std::isnan(got.real);
  if (std::isinf(wanted.real)) return got.real == wanted.real;
  return std::abs(got.real - wanted.real) <= atol + rtol * std::abs(wanted.real);
}

}  // namespace

void PrintOutputs(const std::vector<EValue>& outputs) {
  for (size_t at = 0; at < outputs.size(); ++at) {
    std::cout << "Output " << at << ": " << Form(outputs[at]);
    for (const Number& number : Numbers(outputs[at])) {
      std::cout << ' ' << number;
    }
    std::cout << '\n';
  }
}

void VerifyOutputs(const std::vector<EValue>& outputs, const std::vector<EValue>& expected,
                   double rtol, double atol) {
  if (outputs.size() != expected.size()) {
    throw Failure(kWrongOutput, "got " + std::to_string(outputs.size()) +
                                    " outputs, and the test set expects " +
                                    std::to_string(expected.size()));
  }
  for (size_t at = 0; at < outputs.size(); ++at) {
    std::ostringstream wrong;
    wrong << "output " << at << " is wrong: got ";
    if (Form(outputs[at]) != Form(expected[at])) {
      wrong << Form(outputs[at]) << ", expected " << Form(expected[at]);
      throw Failure(kWrongOutput, wrong.str());
    }
    const auto got = Numbers(outputs[at]), wanted = Numbers(expected[at]);
    for (size_t element = 0; element < got.size(); ++element) {
      if (!Close(got[element], wanted[element], rtol, atol)) {
        wrong << got[element] << ", expected " << wanted[element] << ", at element " << element;
        throw Failure(kWrongOutput, wrong.str());
      }
    }
  }
}

}  // namespace example_runner
