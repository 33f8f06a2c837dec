# Built by the `fuzz` preset; tests/fuzz/run runs them.

freshet_library(freshet_fuzz_support
  SOURCES exercise.cc ../store/memory_file_system.cc ../store/samples.cc
  PUBLIC freshet_store freshet_formats)

foreach(name decoder journal reader snapshot)
  freshet_program(${name}_fuzzer SOURCES ${name}_fuzzer.cc LIBRARIES freshet_fuzz_support)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()

freshet_program(write_seeds SOURCES write_seeds.cc LIBRARIES freshet_fuzz_support)
