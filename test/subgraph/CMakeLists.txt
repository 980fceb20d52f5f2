option(SMXPACK_BUILD_FUZZER "Build the libFuzzer target, which needs Clang" OFF)
if(NOT SMXPACK_BUILD_FUZZER)
  return()
endif()

# Coverage guides the fuzzer through everything but the kernels, where it would only cost time.
get_target_property(guided smxpack_objects SOURCES)
list(FILTER guided EXCLUDE REGEX "/targets/")
set_property(SOURCE ${guided} TARGET_DIRECTORY smxpack_objects APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

add_executable(subgraph-api-fuzzer api-fuzzer.cc ../support/allocator.cc ../support/datatype.cc)
target_link_libraries(subgraph-api-fuzzer PRIVATE smxpack_objects)
target_compile_options(subgraph-api-fuzzer PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_options(subgraph-api-fuzzer PRIVATE -fsanitize=fuzzer)
