# Builds dist/smxpack.wasm with Emscripten. The module stands alone: it needs none of Emscripten's JavaScript.
cmake_minimum_required(VERSION 3.24)
project(smxpack_js LANGUAGES C CXX)

set(SMXPACK_USE_PTHREADPOOL OFF)
set(SMXPACK_USE_CPUINFO OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_subdirectory(../.. smxpack EXCLUDE_FROM_ALL)
set_property(SOURCE ../../src/targets/wasmsimd.cc TARGET_DIRECTORY smxpack_objects
  APPEND PROPERTY COMPILE_DEFINITIONS SMX_SOFTMAX_ONLY)

add_executable(smxpack_module src/module.c)
target_link_libraries(smxpack_module PRIVATE smxpack::smxpack)
target_compile_options(smxpack_module PRIVATE -Wall -Wextra)
target_link_options(smxpack_module PRIVATE --no-entry -sSTANDALONE_WASM -sMALLOC=none -sALLOW_MEMORY_GROWTH
  -sTOTAL_STACK=128KB -sINITIAL_MEMORY=192KB -sMAXIMUM_MEMORY=4GB
  -sEXPORTED_FUNCTIONS=_softmax,_smx_last_error,_smx_isa_name)
set_target_properties(smxpack_module PROPERTIES
  OUTPUT_NAME smxpack SUFFIX .wasm RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/dist)
add_custom_command(TARGET smxpack_module POST_BUILD
  COMMAND node ${PROJECT_SOURCE_DIR}/pool-constants.mjs $<TARGET_FILE:smxpack_module>)
