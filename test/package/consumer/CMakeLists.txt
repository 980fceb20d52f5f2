# A user's C project. The package suite copies it out of the checkout, beside a program.c.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C)

if(SMXPACK_CHECKOUT)
  add_subdirectory(${SMXPACK_CHECKOUT} smxpack)
else()
  find_package(smxpack 0.1 REQUIRED)
endif()

add_executable(program program.c)
target_link_libraries(program PRIVATE smxpack::smxpack)
