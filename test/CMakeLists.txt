# Each *-test.cc is one program, which ctest runs once for each instruction set.

set(X86_64_isas sse2 avx2 avx512)
set(AARCH64_isas neon)
set(ARMV7_isas neon)
set(WASM_isas wasmsimd)
set(default_isas scalar ${${SMXPACK_ARCHITECTURE}_isas})
set(SMXPACK_TEST_ISAS "${default_isas}" CACHE STRING "The instruction sets on which each test program runs")
option(SMXPACK_TEST_SMALL "Shrink the tests, for emulators and sanitizers" ${CMAKE_CROSSCOMPILING})

smxpack_require_googletest()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
list(FILTER support_sources EXCLUDE REGEX "-test\\.cc$")
add_library(smxpack_test_support STATIC ${support_sources})
target_link_libraries(smxpack_test_support PUBLIC smxpack_objects GTest::gtest)
target_compile_options(smxpack_test_support PUBLIC -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

function(smxpack_add_test name program)
  add_test(NAME ${name} COMMAND_EXPAND_LISTS
    COMMAND ${program} --gtest_brief=1 $<$<BOOL:${SMXPACK_TEST_SMALL}>:--small> ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# These walk all the kernel tables themselves, or do not depend on the kernels.
set(run_once "^(support|platform)-|^ukernels-(softmax-kernels|stages)-|-(errors|huge)-test$")
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *-test.cc)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "\\.cc$" "" name ${source})
  string(REPLACE "/" "-" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE smxpack_test_support smxpack_objects)
  # The time goes in the library and the reference, so optimising the tests' own code only slows the build.
  target_compile_options(${name} PRIVATE -O0)
  if(name MATCHES "${run_once}")
    smxpack_add_test(${name} ${name})
  else()
    foreach(isa IN LISTS SMXPACK_TEST_ISAS)
      smxpack_add_test(${name}.${isa} ${name} --isa=${isa})
    endforeach()
  endif()
endforeach()

find_path(SMXPACK_ONNX_TEST_DATA pytorch-converted PATHS /usr/share/libonnx-testdata/data NO_CMAKE_FIND_ROOT_PATH
  DOC "ONNX's backend/test/data folder")
if(SMXPACK_ONNX_TEST_DATA AND NOT EMSCRIPTEN)
  target_compile_definitions(operators-softmax-onnx-test PRIVATE SMX_TEST_ONNX_DATA="${SMXPACK_ONNX_TEST_DATA}")
endif()

# The examples use the library as a user would. Each fails if a call does.
if(SMXPACK_USE_PTHREADPOOL AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB examples CONFIGURE_DEPENDS ../examples/*.c ../examples/*.cc)
  foreach(source IN LISTS examples)
    get_filename_component(name ${source} NAME_WE)
    add_executable(example-${name} ${source})
    target_link_libraries(example-${name} PRIVATE smxpack::smxpack m)
    target_compile_options(example-${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
    set_target_properties(example-${name} PROPERTIES C_STANDARD 99 CXX_STANDARD 20)
    add_test(NAME example-${name} COMMAND example-${name})
  endforeach()
endif()

# A folder with more than plain test programs brings its own rules.
file(GLOB folder_rules CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(rules IN LISTS folder_rules)
  get_filename_component(folder ${rules} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
