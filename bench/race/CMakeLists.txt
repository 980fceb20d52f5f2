# A project of its own, so that the library's build never looks for the peers. scripts/race.sh configures it.
cmake_minimum_required(VERSION 3.24)
project(smxpack_race LANGUAGES C CXX)

set(PEERS "" CACHE PATH "The conda prefix that holds oneDNN, ONNX Runtime, PyTorch and llama.cpp")
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
add_subdirectory(${root} library EXCLUDE_FROM_ALL)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_SHARED_MODULE_PREFIX "")
include_directories(${root} ${root}/include)
# GCC 12 finds impossible copies in the standard containers.
add_compile_options(-Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

add_library(race_reference STATIC ${root}/test/support/datatype.cc ${root}/test/support/reference.cc)
set_target_properties(race_reference PROPERTIES POSITION_INDEPENDENT_CODE ON)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(race ${sources})
target_link_libraries(race PRIVATE race_reference ${CMAKE_DL_LIBS})
# The peers need the newer C++ runtime that comes with them, and the first one loaded serves the whole process.
set_target_properties(race PROPERTIES BUILD_RPATH ${PEERS}/lib)

function(add_contender name)
  file(GLOB sources CONFIGURE_DEPENDS contenders/${name}*.cc)
  add_library(race_${name} MODULE ${sources})
  set_target_properties(race_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(race_${name} PRIVATE race_reference ${ARGN})
endfunction()

function(add_conda_contender name)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PEERS}/lib/lib\\1.so")
  add_contender(${name} ${ARGN})
  target_include_directories(race_${name} SYSTEM PRIVATE ${PEERS}/include ${PEERS}/include/onnxruntime/core/session)
  # These only call into their library, and its headers are slow to optimise.
  target_compile_options(race_${name} PRIVATE -O1)
endfunction()

add_contender(smxpack smxpack::smxpack)
add_contender(memcpy pthreadpool)
add_contender(xnnpack XNNPACK pthreadpool cpuinfo)
add_conda_contender(onednn dnnl omp)
add_conda_contender(onnxruntime onnxruntime)
add_conda_contender(pytorch torch_cpu c10)
add_conda_contender(llama llama)
target_compile_options(race_llama PRIVATE -O3)
