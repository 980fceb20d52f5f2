# The library without an operating system: a static library of a few sources, which depends on FP16's header alone.

smxpack_require(fp16 HEADER_ONLY)
smxpack_read_sources()
smxpack_glob(sources ${bzl_BARE_METAL_SRCS} ${bzl_BARE_METAL_BORROWS})
add_library(smxpack STATIC ${sources})
add_library(smxpack::smxpack ALIAS smxpack)
target_include_directories(smxpack PUBLIC include PRIVATE .)
target_compile_features(smxpack PRIVATE cxx_std_20)
target_compile_definitions(smxpack PUBLIC SMX_NO_PTHREADPOOL)
target_compile_options(smxpack PRIVATE ${bzl_LIBRARY_COPTS} ${bzl_BARE_METAL_COPTS})
# -O3 spends flash on copies of loops.
target_compile_options(smxpack PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(smxpack PRIVATE smxpack::fp16)
set_target_properties(smxpack PROPERTIES LINKER_LANGUAGE C)

if(SMXPACK_INSTALL)
  install(TARGETS smxpack)
  install(FILES include/smxpack.h include/smxpack-bare-metal.h TYPE INCLUDE)
endif()
