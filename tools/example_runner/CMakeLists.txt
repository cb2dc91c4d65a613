# The runner, linked to an installed ExecuTorch: the wheel, or what `cmake --install` leaves.
# docs/android.md says how to use it.
cmake_minimum_required(VERSION 3.24)
project(example_runner C CXX)

set(EXECUTORCH_PREFIX "" CACHE PATH "Where ExecuTorch is installed")
set(FLATBUFFERS_PREFIX "" CACHE PATH "Has bin/flatc and include/, for -fence and bundled programs")
set(EXECUTORCH_SCHEMAS "" CACHE PATH "ExecuTorch's sources or its wheel, if the prefix is neither")
set(CPUINFO_HEADER "" CACHE FILEPATH "cpuinfo.h, for the x86 levels of a shared runtime")

include(${CMAKE_CURRENT_LIST_DIR}/runtime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/schemas.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(bundled|fenced_program|fences)\\.cc$")
add_executable(example_runner ${sources})
# As one unit, the runtime's headers are read once.
set_target_properties(
  example_runner PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON UNITY_BUILD ON
                            UNITY_BUILD_BATCH_SIZE 0)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
target_include_directories(example_runner PRIVATE ../.. ${generated})

target_link_libraries(example_runner PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
link_executorch(example_runner)
add_what_needs_schemas(example_runner ${generated})
if(CPUINFO_HEADER)
  configure_file(${CPUINFO_HEADER} ${generated}/cpuinfo.h COPYONLY)
endif()
