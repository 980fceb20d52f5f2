# Each dependency comes from the enclosing project, else from the system, else from a pinned upstream archive.

include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/smxpack-find.cmake)

function(smxpack_download name repository commit sha256)
  message(STATUS "${name} is not installed: downloading ${repository} at ${commit}")
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  FetchContent_Declare(${name}
    URL https://github.com/${repository}/archive/${commit}.zip URL_HASH SHA256=${sha256} ${ARGN})
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(smxpack_download_pthreadpool)
  # Left to itself, pthreadpool would download an unpinned FXdiv.
  if(NOT TARGET fxdiv)
    smxpack_download(fxdiv Maratyszcza/FXdiv b408327ac2a15ec3e43352421954f5b1967701d1
      ab7dfb08829bee33dca38405d647868fb214ac685e379ec7ef2bebcd234cd44d)
  endif()
  set(FXDIV_SOURCE_DIR "${fxdiv_SOURCE_DIR}")
  smxpack_download(pthreadpool google/pthreadpool d561aae9dfeab38ff595a0ae3e6bbd90b862c5f8
    8b1d13195842c9b7e8ef5aa7d9b44ca4168a41b8ae97b4e50db4fcc562211f5b)
endfunction()

function(smxpack_download_cpuinfo)
  foreach(part IN ITEMS TOOLS UNIT_TESTS MOCK_TESTS BENCHMARKS)
    set(CPUINFO_BUILD_${part} OFF CACHE BOOL "SMXPACK needs only the library")
  endforeach()
  set(CPUINFO_LOG_LEVEL none CACHE STRING "The library prints nothing")
  smxpack_download(cpuinfo pytorch/cpuinfo 1e83a2fdd3102f65c6f1fb602c1b320486218a99
    ca31f17a86e4db01b5fc05efa1807ddc84c02ba4611464b67e185e8210bf096b)
endfunction()

function(smxpack_download_fp16)
  # Only the headers: FP16's own build would download more.
  smxpack_download(fp16 Maratyszcza/FP16 3c54eacb74f6f5e39077300c5564156c424d77ba
    0d56bb92f649ec294dbccb13e04865e3c82933b6f6735d1d7145de45da700156 SOURCE_SUBDIR include)
  add_library(fp16 INTERFACE)
  target_include_directories(fp16 SYSTEM INTERFACE ${fp16_SOURCE_DIR}/include)
endfunction()

# Defines smxpack::<name>. ARGN goes to smxpack_find.
function(smxpack_require name)
  smxpack_find(${name} ${ARGN})
  if(NOT TARGET smxpack::${name})
    cmake_language(CALL smxpack_download_${name})
    smxpack_find(${name})
  endif()
endfunction()

# Defines GTest::gtest.
function(smxpack_require_googletest)
  if(NOT TARGET GTest::gtest)
    find_package(GTest QUIET)
  endif()
  if(NOT TARGET GTest::gtest)
    set(BUILD_GMOCK OFF)
    set(INSTALL_GTEST OFF)
    smxpack_download(googletest google/googletest d144031940543e15423a25ae5a8a74141044862f
      648b9430fca63acc68c59ee98f624dcbcd9c24ea6b278c306ab6b7f49f62034a)
  endif()
endfunction()
