// The command line.
#pragma once

#include <cstddef>
#include <string>

namespace example_runner {

struct Flags {
  std::string bundled_program_path = "model_bundled.bpte";
  std::string data_path;
  std::string delegate;
  std::string etdump_path = "etdump.etdp";
  std::string debug_output_path = "debug_output.bin";
  size_t debug_buffer_size = 262144;
  size_t testset_idx = 0;
  double rtol = 1e-3;
  double atol = 1e-5;
  bool dump_intermediate_outputs = false;
  bool dump_outputs = false;
  bool output_verification = false;
  bool print_output = false;
  bool list_delegates = false;
  bool list_kernels = false;
  bool list_features = false;
  bool help = false;
  std::string options_path;
  std::string serve;
  std::string race;
  size_t threads = 1;
  bool fence = false;
  size_t planned_fill = 0;
  size_t padding_fill = 0;
  // Set by a lone argument, for the protocol of --executor_command.
  std::string folder;
};

extern const char kUsage[];

// Takes one dash or two, and a value after `=` or as the next argument.
Flags ParseFlags(int argc, char** argv);

}  // namespace example_runner
