# The libraries, their headers, the command line, and the package for find_package(fusejit).

include(CMakePackageConfigHelpers)

if(NOT FUSEJIT_RUNTIME_ONLY)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(fusejit_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS fusejit EXPORT fusejit)
  install(TARGETS fusejit_cli)
  install(DIRECTORY base/include/ frontends/cpp/include/ TYPE INCLUDE)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fusejit)
install(TARGETS fusejit_runtime EXPORT fusejit)
install(DIRECTORY frontends/c/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT fusejit NAMESPACE fusejit:: FILE fusejitConfig.cmake DESTINATION ${package_dir})

# Programs written against a release keep working in every later one.
write_basic_package_version_file(fusejitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/fusejitConfigVersion.cmake DESTINATION ${package_dir})
