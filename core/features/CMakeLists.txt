freshet_library(freshet_features
  SOURCES batch_builder.cc decode_columns.cc decode_rows.cc key_sort.cc numeric.cc
  PUBLIC freshet_base freshet_messages absl::flat_hash_map absl::flat_hash_set
  PRIVATE hwy::hwy)
