# Builds Acme's runtime against the ExecuTorch that PYTHON has.
PYTHON ?= python3
# An editable install gives the package several folders, and one that is only a placeholder.
WHEEL := $(shell "$(PYTHON)" -c "import executorch, pathlib; print(next((folder \
  for folder in executorch.__path__ if any(pathlib.Path(folder).glob('lib/libexecutorch.*'))), ''))")
ifeq ($(WHEEL),)
$(error $(PYTHON) has no ExecuTorch with lib/libexecutorch. Name one that has, with PYTHON=)
endif

CXXFLAGS += -std=c++17 -O2 -fPIC
CPPFLAGS += -DC10_USING_CUSTOM_GENERATED_MACROS -DET_EVENT_TRACER_ENABLED \
  -I"$(WHEEL)/include" -I"$(WHEEL)/include/executorch/runtime/core/portable_type/c10"
OBJECTS := runtime/backend.o runtime/kernels.o

libacme.so: $(OBJECTS) | acme_format.py
	$(CXX) -shared -o $@ $^ -L"$(WHEEL)/lib" -Wl,-rpath,"$(WHEEL)/lib" -lexecutorch

$(OBJECTS): runtime/kernels.h

# --plugin imports from the plugin's own folder. Bazel and pip need no such link.
acme_format.py:
	ln -s format/$@ $@
