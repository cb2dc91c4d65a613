#include "tools/example_runner/manifest.h"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>

#include "tools/example_runner/failure.h"
#include "tools/example_runner/files.h"

namespace example_runner {
namespace {

using std::filesystem::path;

const std::map<std::string, ScalarType> kDtypes = {
    {"bfloat16", ScalarType::BFloat16},
    {"bool", ScalarType::Bool},
    {"complex32", ScalarType::ComplexHalf},
    {"complex64", ScalarType::ComplexFloat},
    {"complex128", ScalarType::ComplexDouble},
    {"float16", ScalarType::Half},
    {"float32", ScalarType::Float},
    {"float64", ScalarType::Double},
    {"int8", ScalarType::Char},
    {"int16", ScalarType::Short},
    {"int32", ScalarType::Int},
    {"int64", ScalarType::Long},
    {"uint8", ScalarType::Byte},
    {"uint16", ScalarType::UInt16},
    {"uint32", ScalarType::UInt32},
    {"uint64", ScalarType::UInt64},
};

// Reads a list such as [2,3].
template <typename Item>
std::vector<Item> ReadList(std::istream& words) {
  std::string text;
  words >> text;
  std::replace_if(text.begin(), text.end(), [](char c) { return c != '-' && !isdigit(c); }, ' ');
  std::istringstream numbers(text);
  return {std::istream_iterator<int32_t>(numbers), std::istream_iterator<int32_t>()};
}

template <typename List>
std::string Written(const List& list) {
  std::string text;
  for (const auto item : list) {
    text += (text.empty() ? "" : ",") + std::to_string(item);
  }
  return "[" + text + "]";
}

bool ReadValue(const std::string& kind, const std::string& word, std::istream& words,
               const path& folder, Values& values) {
  if (kind == "tensor" && kDtypes.contains(word)) {
    const auto sizes = ReadList<int32_t>(words);
    const auto dim_order = ReadList<uint8_t>(words);
    std::string file;
    words >> file;
    values.AddTensor(kDtypes.at(word), sizes, dim_order, ReadFile(folder / file));
  } else if (kind == "int") {
    values.list.emplace_back(static_cast<int64_t>(std::strtoll(word.c_str(), nullptr, 10)));
  } else if (kind == "float") {
    values.list.emplace_back(std::strtod(word.c_str(), nullptr));
  } else if (kind == "bool") {
    values.list.emplace_back(word == "1");
  } else if (kind == "none") {
    values.list.emplace_back();
  } else {
    return false;
  }
  return true;
}

std::string Readable(const path& file) {
  if (!std::filesystem::is_regular_file(file) || !std::ifstream(file)) {
    throw Failure(kWrongUse, "cannot read " + file.string());
  }
  return file.string();
}

std::string DtypeName(ScalarType type) {
  for (const auto& [name, known] : kDtypes) {
    if (known == type) return name;
  }
  throw Failure(kWrongUse, "an output has a dtype that the protocol lacks");
}

}  // namespace

Manifest ReadManifest(const path& folder) {
  const auto bytes = ReadFile(folder / "manifest.txt");
  std::istringstream lines(std::string(bytes.begin(), bytes.end()));
  std::string line;
  if (!std::getline(lines, line) || (line != "format 1" && line != "format 2")) {
    throw Failure(kWrongUse, "manifest.txt does not start with 'format 1' or 'format 2'");
  }
  Manifest manifest;
  while (std::getline(lines, line)) {
    AddLine(line, folder, manifest);
  }
  manifest.program = Readable(folder / "program.pte");
  return manifest;
}

void AddLine(const std::string& line, const path& folder, Manifest& manifest) {
  std::istringstream words(line);
  std::string kind, word;
  words >> kind >> word;
  if (kind == "data") {
    manifest.data_files.push_back(Readable(folder / word));
  } else if (kind == "method") {
    manifest.methods.push_back(word);
  } else if (kind == "call") {
    manifest.calls.push_back({word, {}});
  } else if (manifest.calls.empty() ||
             !ReadValue(kind, word, words, folder, manifest.calls.back().inputs)) {
    throw Failure(kWrongUse, "manifest.txt has the bad line '" + line + "'");
  }
}

void WriteOutputs(const std::vector<EValue>& outputs, const path& folder, const std::string& stem) {
  std::ostringstream lines;
  for (size_t at = 0; at < outputs.size(); ++at) {
    const EValue& value = outputs[at];
    if (value.isTensor()) {
      const Tensor& tensor = value.toTensor();
      const std::string file = stem + "." + std::to_string(at) + ".bin";
      WriteFile(folder / file, tensor.const_data_ptr(), tensor.nbytes());
      lines << "tensor " << DtypeName(tensor.scalar_type()) << ' ' << Written(tensor.sizes()) << ' '
            << Written(tensor.dim_order()) << ' ' << file << '\n';
    } else if (value.isInt()) {
      lines << "int " << value.toInt() << '\n';
    } else if (value.isDouble()) {
      lines << "float " << std::setprecision(17) << value.toDouble() << '\n';
    } else if (value.isBool()) {
      lines << "bool " << value.toBool() << '\n';
    } else if (value.isNone()) {
      lines << "none\n";
    } else {
      throw Failure(kWrongUse, "an output is of a kind that the protocol lacks");
    }
  }
  const std::string text = lines.str();
  WriteFile(folder / (stem + ".txt"), text.data(), text.size());
}

}  // namespace example_runner
