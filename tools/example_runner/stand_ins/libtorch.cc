// Stands in for libtorch, so that the wheel's library of `llama::` kernels can be loaded.
//
// That library registers each kernel with ExecuTorch, and a wrapper of it with PyTorch. These
// functions drop the wrappers. Any other call into PyTorch ends the runner, as an undefined symbol.

#include <string>
#include <vector>

// The members of c10::FunctionSchema that its caller destroys.
struct Schema {
  std::string name, overload;
  std::vector<char> arguments, returns;
};

// c10::UndefinedTensorImpl::_singleton, of which only the address is taken.
char undefined_tensor asm("_ZN3c1019UndefinedTensorImpl10_singletonE");

Schema ParseSchema() asm(
    "_ZN5torch3jit11parseSchemaERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEb");
Schema ParseSchema() { return {}; }

Schema InferSchema() asm(
    "_ZN3c106detail12infer_schema20make_function_schemaENS_8ArrayRefINS1_11ArgumentDefEEES4_");
Schema InferSchema() { return {}; }

// Each torch::Library is static, so it is left as zeros, which is empty.
void StartLibrary() asm(
    "_ZN5torch7LibraryC1ENS0_4KindENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    "St8optionalIN3c1011DispatchKeyEEPKcj");
void StartLibrary() {}

void* Define(void* library) asm(
    "_ZNR5torch7Library4_defEON3c1014FunctionSchemaEPNS1_12OperatorNameE"
    "RKSt6vectorINS_10headeronly3TagESaIS8_EENS_17_RegisterOrVerifyE");
void* Define(void* library) { return library; }

void* Implement(void* library) asm(
    "_ZNR5torch7Library5_implEPKcONS_11CppFunctionENS_17_RegisterOrVerifyE");
void* Implement(void* library) { return library; }

void DestroyFunction() asm("_ZN5torch11CppFunctionD1Ev");
void DestroyFunction() {}
