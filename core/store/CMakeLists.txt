freshet_library(freshet_store
  SOURCES checksum.cc data_folder.cc file_journal.cc file_system.cc frames.cc model_file.cc
          model_folder.cc model_name.cc retention.cc
  PUBLIC freshet_learn
  PRIVATE absl::strings)
