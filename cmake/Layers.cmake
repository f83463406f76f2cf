# fusejit_layer(NAME SOURCES ... [USES ...])
#
# Makes the current folder the static library fusejit_NAME. Its headers are found, as
# "folder/header.h", only by the targets that use it, so an include in the wrong direction fails.
function(fusejit_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(fusejit_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(fusejit_${name} PUBLIC ${ARG_USES})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(fusejit_${name} PUBLIC ${root})
endfunction()
