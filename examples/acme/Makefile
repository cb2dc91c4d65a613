# Builds Acme's runtime against the ExecuTorch wheel that PYTHON has.
PYTHON ?= python3
WHEEL := $(shell "$(PYTHON)" -c "import executorch; print(list(executorch.__path__)[-1])")

CXXFLAGS += -std=c++17 -O2 -fPIC
CPPFLAGS += -DC10_USING_CUSTOM_GENERATED_MACROS -DET_EVENT_TRACER_ENABLED \
  -I"$(WHEEL)/include" -I"$(WHEEL)/include/executorch/runtime/core/portable_type/c10"
OBJECTS := runtime/backend.o runtime/kernels.o

libacme.so: $(OBJECTS)
	$(CXX) -shared -o $@ $^ -L"$(WHEEL)/lib" -Wl,-rpath,"$(WHEEL)/lib" -lexecutorch

$(OBJECTS): runtime/kernels.h
