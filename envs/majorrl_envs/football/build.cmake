# Shortens gfootball's build: each library is compiled as one file, without debugging symbols.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-g0)
# Their constants and macros clash with their neighbours'.
set_source_files_properties(src/onthepitch/player/humanoid/humanoid.cpp src/misc/perlin.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
