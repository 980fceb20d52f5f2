# The math functions have internal linkage and need their instruction set's flags. So each instruction set has a
# program of its own: the same checks, linked to probe.cc compiled as that kernel target is.

add_library(math_checks OBJECT checks.cc exhaustive.cc)
target_link_libraries(math_checks PUBLIC smxpack_test_support)
target_compile_options(math_checks PRIVATE -O2)

foreach(isa IN LISTS SMXPACK_TEST_ISAS)
  get_property(isa_options SOURCE ${PROJECT_SOURCE_DIR}/src/targets/${isa}.cc DIRECTORY ${PROJECT_SOURCE_DIR}
    PROPERTY COMPILE_OPTIONS)
  add_executable(math-${isa}-test probe.cc)
  target_compile_definitions(math-${isa}-test PRIVATE SMX_PROBED_HEADER="src/simd/${isa}.h")
  target_compile_options(math-${isa}-test PRIVATE ${isa_options})
  target_link_libraries(math-${isa}-test PRIVATE math_checks smxpack_objects)
  smxpack_add_test(math-test.${isa} math-${isa}-test --isa=${isa})
endforeach()
