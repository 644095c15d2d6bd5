# A user's project, for the tests of the installed CMake package.
cmake_minimum_required(VERSION 3.16)
project(user C)
if(FORTRAN_PROGRAM)
    enable_language(Fortran)
endif()
find_package(erg REQUIRED)
find_package(erg REQUIRED) # as a subproject might

add_executable(shared main_job.c)
target_link_libraries(shared erg::erg)
add_executable(static main_job.c)
target_link_libraries(static erg::static)
if(FORTRAN_PROGRAM)
    add_executable(fortran "${FORTRAN_PROGRAM}")
    target_link_libraries(fortran erg::fortran)
endif()
