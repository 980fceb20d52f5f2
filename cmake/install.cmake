# Installs the library, its header, a CMake package and a pkg-config file. The tree can be moved afterwards.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/smxpack)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# What a program must link besides the library. A shared library brings its private dependencies itself.
set(linked_dependencies ${public_dependencies})
set(system_flags)
if(NOT BUILD_SHARED_LIBS)
  list(APPEND linked_dependencies ${private_dependencies})
  set(system_flags -lm ${CMAKE_THREAD_LIBS_INIT})
endif()

install(TARGETS smxpack EXPORT smxpack)
install(FILES include/smxpack.h TYPE INCLUDE)

install(EXPORT smxpack NAMESPACE smxpack:: FILE smxpack-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/smxpack-config.cmake.in smxpack-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(smxpack-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/smxpack-find.cmake ${PROJECT_BINARY_DIR}/smxpack-config.cmake
  ${PROJECT_BINARY_DIR}/smxpack-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM linked_dependencies PREPEND -l OUTPUT_VARIABLE pc_libs)
list(APPEND pc_libs ${system_flags})
list(JOIN pc_libs " " pc_libs)
list(TRANSFORM public_definitions PREPEND -D OUTPUT_VARIABLE pc_cflags)
configure_file(cmake/smxpack.pc.in smxpack.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/smxpack.pc DESTINATION ${pkgconfig_dir})
