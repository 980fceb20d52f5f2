find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  native/array.cc native/module.cc native/softmax-options.cc native/thread-pool.cc
  ${PROJECT_SOURCE_DIR}/delegates/pytorch/override.cc)
target_compile_features(_native PRIVATE cxx_std_20)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(_native PRIVATE SMXPACK_VERSION="${PROJECT_VERSION}")
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_native PRIVATE smxpack::smxpack Python::NumPy Threads::Threads ${CMAKE_DL_LIBS})
# The loader would mix any other symbol with its namesake in PyTorch.
if(NOT APPLE)
  target_link_options(_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
endif()

install(TARGETS _native LIBRARY DESTINATION smxpack)
