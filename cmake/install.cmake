include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(STRINGS include/cupola/version.hpp lines REGEX "^#define CUPOLA_VERSION_[A-Z]+ ")
string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
list(JOIN numbers . version)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/cupola)
write_basic_package_version_file(cupola-config-version.cmake
  VERSION ${version} COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ TYPE INCLUDE)
install(TARGETS cupola cupola_tbb EXPORT cupola-targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT cupola-targets NAMESPACE cupola:: DESTINATION ${package_dir})
install(FILES cmake/cupola-config.cmake cmake/cupola-tbb.cmake
  ${PROJECT_BINARY_DIR}/cupola-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/cupola)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_VERSION ${version})
  set(CPACK_PACKAGE_FILE_NAME cupola-${version})
  include(CPack)
endif()
