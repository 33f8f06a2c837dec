find_package(ICU REQUIRED COMPONENTS uc)

freshet_library(freshet_canonical SOURCES canonical.cc PRIVATE ICU::uc)

freshet_library(freshet_features
  SOURCES
    adapt.cc batch_builder.cc decode_candidates.cc decode_columns.cc decode_rows.cc feature_spec.cc
    frequent_names.cc key_sort.cc numeric.cc page.cc query_matcher.cc special_features.cc words.cc
  PUBLIC freshet_base freshet_canonical freshet_messages absl::flat_hash_map absl::flat_hash_set
  PRIVATE absl::strings hwy::hwy ICU::uc)
