# Each *-bench.cc is one Google Benchmark program. The race against other libraries is a project of its own, in race/.

find_package(benchmark REQUIRED)
add_custom_target(benchmarks)

add_library(smxpack_bench_support STATIC support.cc ../test/support/datatype.cc)
target_link_libraries(smxpack_bench_support PUBLIC smxpack_objects benchmark::benchmark_main)
target_compile_options(smxpack_bench_support PUBLIC -Wall -Wextra -Wno-missing-field-initializers)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *-bench.cc)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "\\.cc$" "" name ${source})
  string(REPLACE "/" "-" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE smxpack_bench_support smxpack_objects)
  add_dependencies(benchmarks ${name})
endforeach()
