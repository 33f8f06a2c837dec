freshet_library(freshet_store
  SOURCES checksum.cc file_system.cc frames.cc journal.cc model_file.cc model_folder.cc retention.cc
  PUBLIC freshet_learn)
