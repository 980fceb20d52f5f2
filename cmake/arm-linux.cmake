# A toolchain file for Debian's cross compilers, with qemu to run what they build.
#   SMXPACK_TRIPLE   aarch64-linux-gnu or arm-linux-gnueabihf
#   SMXPACK_SYSROOT  a folder with the dependencies for that architecture under usr/

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SMXPACK_TRIPLE SMXPACK_SYSROOT)
set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${SMXPACK_TRIPLE})
set(CMAKE_C_COMPILER ${SMXPACK_TRIPLE}-gcc)
set(CMAKE_CXX_COMPILER ${SMXPACK_TRIPLE}-g++)
# GCC would note every function whose calling convention changed in 2017.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)

set(CMAKE_FIND_ROOT_PATH ${SMXPACK_SYSROOT})
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L /usr/${SMXPACK_TRIPLE})
