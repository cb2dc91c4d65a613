# Finds ExecuTorch, and links all the kernels and delegates that it has.

if(EXECUTORCH_PREFIX)
  # A toolchain such as the NDK's would look only in its own root.
  list(APPEND CMAKE_FIND_ROOT_PATH ${EXECUTORCH_PREFIX})
  list(PREPEND CMAKE_PREFIX_PATH ${EXECUTORCH_PREFIX})
  # No other ExecuTorch may stand in, not even that of an earlier run.
  foreach(name executorch_DIR LIB_executorch LIB_executorch_core LIB_portable_kernels)
    unset(${name} CACHE)
  endforeach()
  file(GLOB configs ${EXECUTORCH_PREFIX}/lib*/cmake/*/executorch-config.cmake)
  if(NOT configs)
    message(FATAL_ERROR "${EXECUTORCH_PREFIX} is not an installed ExecuTorch: "
                        "it has no lib/cmake/*/executorch-config.cmake")
  endif()
  list(GET configs 0 config)
  cmake_path(GET config PARENT_PATH executorch_DIR)
endif()
# ExecuTorch's targets name it, and its package does not look for it.
find_package(Threads REQUIRED)
find_package(executorch CONFIG REQUIRED)

# The wheel's package keeps its libraries linked, with targets or, before CMake 3.28, with flags.
function(_link_wheel runner)
  target_compile_definitions(${runner} PRIVATE ${EXECUTORCH_COMPILE_DEFINITIONS})
  set(libraries ${EXECUTORCH_LIBRARIES} ${EXECUTORCH_QUANTIZED_KERNELS_LIBRARY})
  # These would keep the runner from starting on a machine with no CUDA.
  list(FILTER libraries EXCLUDE REGEX "(backend|extension)_cuda")
  target_link_libraries(${runner} PRIVATE ${libraries})
  set_property(TARGET ${runner} APPEND PROPERTY BUILD_RPATH ${EXECUTORCH_RUNTIME_LIBRARY_DIR})
endfunction()

# Nothing calls a kernel or a delegate: each registers itself, so the linker must keep it.
function(_link_whole runner library)
  get_target_property(type ${library} TYPE)
  get_target_property(options ${library} INTERFACE_LINK_OPTIONS)
  set(file $<TARGET_FILE:${library}>)
  target_link_libraries(${runner} PRIVATE ${library})
  if(options MATCHES "whole-archive|force_load|no-as-needed")
    # It sees to that itself, and a second copy would register twice.
  elseif(APPLE AND type STREQUAL "STATIC_LIBRARY")
    target_link_options(${runner} PRIVATE "LINKER:-force_load,${file}")
  elseif(NOT APPLE)
    target_link_options(
      ${runner} PRIVATE "LINKER:--push-state,--no-as-needed,--whole-archive,${file},--pop-state")
  endif()
endfunction()

# Of libraries that register the same kernels.
function(_link_first runner)
  foreach(library IN LISTS ARGN)
    if(TARGET ${library})
      _link_whole(${runner} ${library})
      return()
    endif()
  endforeach()
endfunction()

function(_link_install runner)
  foreach(extension module_static tensor)
    if(NOT TARGET extension_${extension})
      string(REGEX REPLACE "_static$" "" option ${extension})
      string(TOUPPER ${option} option)
      message(FATAL_ERROR "Build ExecuTorch with -DEXECUTORCH_BUILD_EXTENSION_${option}=ON")
    endif()
  endforeach()
  if(TARGET executorch-shared AND NOT APPLE)
    # It holds the extensions too.
    target_link_libraries(${runner} PRIVATE executorch-shared)
    _link_first(${runner} optimized_native_cpu_ops_lib executorch_portable_ops portable_ops_lib)
    _link_first(${runner} executorch_quantized_ops quantized_ops_lib)
  else()
    target_compile_definitions(${runner} PRIVATE ETCONFORM_STATIC_RUNTIME)
    target_link_libraries(${runner} PRIVATE executorch extension_module_static extension_tensor)
    _link_first(${runner} executorch_selected_kernels optimized_native_cpu_ops_lib portable_ops_lib)
    _link_first(${runner} quantized_ops_lib)
    # A library of -delegate finds the runtime in the runner.
    set_target_properties(${runner} PROPERTIES ENABLE_EXPORTS ON)
  endif()
  _link_first(${runner} custom_ops)
  _link_first(${runner} torchao_ops_executorch)
  foreach(library executorch_backends extension_threadpool etdump)
    if(TARGET ${library})
      target_link_libraries(${runner} PRIVATE ${library})
    endif()
  endforeach()
endfunction()

function(link_executorch runner)
  target_include_directories(${runner} SYSTEM PRIVATE ${EXECUTORCH_INCLUDE_DIRS})
  if(TARGET executorch_core OR TARGET executorch-shared)
    _link_install(${runner})
  else()
    _link_wheel(${runner})
  endif()
endfunction()
