# The package that find_package(locbayes) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/locbayes)
write_basic_package_version_file(locbayesConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS locbayes EXPORT locbayesTargets)
install(DIRECTORY cpp/include/locbayes DESTINATION include)
install(EXPORT locbayesTargets NAMESPACE locbayes:: DESTINATION ${package_dir})
install(FILES cpp/cmake/locbayesConfig.cmake ${PROJECT_BINARY_DIR}/locbayesConfigVersion.cmake
        DESTINATION ${package_dir})
