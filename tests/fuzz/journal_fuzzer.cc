// Any bytes must give DATA_LOSS or a model that works. The first byte chooses the rule, and the
// rest is the journal.

#include "core/store/file_journal.h"
#include "core/store/model_file.h"
#include "tests/fuzz/exercise.h"
#include "tests/store/memory_file_system.h"
#include "tests/store/samples.h"

namespace freshet {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size == 0) return 0;
  static std::array<std::string, kRuleNames.size()> snapshots;
  const size_t rule = static_cast<uint8_t>(data[0]) % kRuleNames.size();
  if (snapshots[rule].empty()) snapshots[rule] = Encode(*ModelBeforeJournal(kRuleNames[rule]));

  MemoryFileSystem files;
  files.Put("/snapshot", snapshots[rule]);
  files.Put("/journal", {data + 1, size - 1});
  const auto open = [&](const char* path) {
    return Must(files.Open(path, FileSystem::Mode::kRead));
  };
  const auto model = Must(ReadModelFile(*open("/snapshot"), nullptr));
  const absl::Status status = ReplayJournal(*open("/journal"), 1, *model).status();
  if (absl::IsDataLoss(status)) return 0;
  Must(status);
  model->FinishReading();
  Exercise(*model);
  return 0;
}

}  // namespace freshet
