# Shortens gfootball's build: each library is compiled as one file, without debugging symbols.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-g0)
# Their constants and macros clash with their neighbours'.
set_source_files_properties(src/onthepitch/player/humanoid/humanoid.cpp src/misc/perlin.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# CMake would take the system's Python, and does not look for one that is newer than itself.
function(ask_python name expression)
  execute_process(COMMAND python3 -c "from sysconfig import *; print(${expression}, end='')" OUTPUT_VARIABLE answer)
  set(${name} ${answer} PARENT_SCOPE)
endfunction()
ask_python(Python_INCLUDE_DIR "get_path('include')")
ask_python(Python_LIBRARY "get_config_var('LIBDIR') + '/libpython' + get_python_version() + '.so'")
