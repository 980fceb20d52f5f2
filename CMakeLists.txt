cmake_minimum_required(VERSION 3.21)
project(smxpack VERSION 0.1.0 DESCRIPTION "The softmax family for CPUs" LANGUAGES C CXX)

option(BUILD_SHARED_LIBS "Build a shared library" OFF)
option(SMXPACK_BUILD_TESTS "Build the tests" OFF)
option(SMXPACK_BUILD_BENCHMARKS "Build the benchmarks" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

foreach(dependency IN ITEMS pthreadpool cpuinfo)
  find_library(SMXPACK_${dependency}_LIBRARY ${dependency} REQUIRED)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
set_source_files_properties(src/targets/avx2.cc PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
set_source_files_properties(src/targets/avx512.cc PROPERTIES COMPILE_OPTIONS
  "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mfma;-mf16c;-mbmi2")

# Tests and benchmarks link these objects directly, to reach the kernel tables that the library hides.
add_library(smxpack_objects OBJECT ${sources})
target_include_directories(smxpack_objects PUBLIC include .)
target_compile_features(smxpack_objects PUBLIC cxx_std_20)
target_compile_options(smxpack_objects PRIVATE
  -Wall -Wextra -Wno-missing-field-initializers -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffp-contract=off
  -fno-math-errno -ffunction-sections -fdata-sections)
target_compile_definitions(smxpack_objects PRIVATE $<$<BOOL:${BUILD_SHARED_LIBS}>:SMX_BUILDING_SHARED>)
target_link_libraries(smxpack_objects PUBLIC ${SMXPACK_pthreadpool_LIBRARY} ${SMXPACK_cpuinfo_LIBRARY})
set_target_properties(smxpack_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_library(smxpack $<TARGET_OBJECTS:smxpack_objects>)
add_library(smxpack::smxpack ALIAS smxpack)
target_include_directories(smxpack PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(smxpack PUBLIC ${SMXPACK_pthreadpool_LIBRARY} PRIVATE ${SMXPACK_cpuinfo_LIBRARY} m)

if(SMXPACK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(SMXPACK_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
