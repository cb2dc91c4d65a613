#include "tools/example_runner/flags.h"

#include <map>
#include <sstream>
#include <variant>

#include "tools/example_runner/failure.h"

namespace example_runner {

const char kUsage[] = R"(Usage: example_runner [FLAGS]   runs a bundled program
       example_runner FOLDER    serves etconform's --executor_command

  -bundled_program_path FILE   default: model_bundled.bpte
  -data_path FILE              the program's .ptd file, if it has one
  -delegate FILE               a shared library that registers a delegate
  -options_path FILE           backends' runtime options, as a command's folder has them
  -testset_idx N               which of its first method's test sets (default: 0)
  -output_verification         checks the outputs, within -rtol (1e-3) and -atol (1e-5)
  -print_output                prints the outputs
  -etdump_path FILE            default: etdump.etdp
  -dump_outputs                adds the outputs to the ETDump
  -dump_intermediate_outputs   adds every operator's outputs
  -debug_output_path FILE      where their data goes (default: debug_output.bin)
  -debug_buffer_size BYTES     the most of that data (default: 262144)
  -list_delegates, -list_kernels, -list_features

etconform itself passes these, which may change:
  -serve FOLDER                makes each call that comes on standard input
  -race FOLDER                 calls the programs below it from a thread each
  -threads N                   default: 1
  -fence                       checks memory, with the bytes -planned_fill and -padding_fill

Exit status: 1 wrong output, 2 wrong use, 10 load failure, 11 run failure.
)";

namespace {

bool Read(const std::string& text, std::string* value) {
  *value = text;
  return !text.empty();
}

bool Read(const std::string& text, bool* value) {
  *value = text == "true" || text == "1";
  return *value || text == "false" || text == "0";
}

template <typename Number>
bool Read(const std::string& text, Number* value) {
  std::istringstream stream(text);
  return stream.peek() != '-' && stream >> *value && stream.eof();
}

}  // namespace

Flags ParseFlags(int argc, char** argv) {
  Flags flags;
  if (argc == 2 && argv[1][0] != '-') {
    flags.folder = argv[1];
    return flags;
  }
  const std::map<std::string, std::variant<std::string*, size_t*, double*, bool*>> known = {
      {"atol", &flags.atol},
      {"bundled_program_path", &flags.bundled_program_path},
      {"data_path", &flags.data_path},
      {"debug_buffer_size", &flags.debug_buffer_size},
      {"debug_output_path", &flags.debug_output_path},
      {"delegate", &flags.delegate},
      {"dump_intermediate_outputs", &flags.dump_intermediate_outputs},
      {"dump_outputs", &flags.dump_outputs},
      {"etdump_path", &flags.etdump_path},
      {"fence", &flags.fence},
      {"help", &flags.help},
      {"list_delegates", &flags.list_delegates},
      {"list_features", &flags.list_features},
      {"list_kernels", &flags.list_kernels},
      {"options_path", &flags.options_path},
      {"output_verification", &flags.output_verification},
      {"padding_fill", &flags.padding_fill},
      {"planned_fill", &flags.planned_fill},
      {"print_output", &flags.print_output},
      {"race", &flags.race},
      {"rtol", &flags.rtol},
      {"serve", &flags.serve},
      {"testset_idx", &flags.testset_idx},
      {"threads", &flags.threads},
  };
  for (int at = 1; at < argc; ++at) {
    const std::string word = argv[at];
    const size_t dashes = word.starts_with("--") ? 2 : word.starts_with("-");
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals).substr(dashes);
    const auto flag = known.find(name);
    if (!dashes || flag == known.end()) {
      throw Failure(kWrongUse, "unknown argument " + word + ". See -help");
    }
    std::string text;
    if (equals != std::string::npos) {
      text = word.substr(equals + 1);
    } else if (std::holds_alternative<bool*>(flag->second)) {
      text = "true";
    } else if (at + 1 < argc) {
      text = argv[++at];
    }
    if (!std::visit([&](auto* value) { return Read(text, value); }, flag->second)) {
      throw Failure(kWrongUse, "-" + name + " cannot be '" + text + "'");
    }
  }
  return flags;
}

}  // namespace example_runner
