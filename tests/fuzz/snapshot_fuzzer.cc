// Any bytes must give DATA_LOSS or a model that works.

#include "tests/fuzz/exercise.h"
#include "tests/store/samples.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const auto model = freshet::Decode({data, size});
  if (!absl::IsDataLoss(model.status())) {
    freshet::Must(model.status());
    freshet::Exercise(**model);
  }
  return 0;
}
