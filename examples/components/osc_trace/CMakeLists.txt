# The same build with CMake:
#     cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(osc_trace C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(WEFT REQUIRED IMPORTED_TARGET weft-component)
pkg_get_variable(WEFT_COMPONENT_DIR weft-component componentdir)

add_library(osc_trace MODULE osc_trace.c)
set_target_properties(osc_trace PROPERTIES PREFIX "")
target_link_libraries(osc_trace PRIVATE PkgConfig::WEFT)
install(TARGETS osc_trace DESTINATION "${WEFT_COMPONENT_DIR}")
