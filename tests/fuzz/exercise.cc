#include "tests/fuzz/exercise.h"

#include "core/store/file_journal.h"
#include "tests/store/memory_file_system.h"
#include "tests/store/samples.h"

namespace freshet {

std::unique_ptr<Model> ModelBeforeJournal(const char* rule) {
  const auto model = Must(Model::Create(RuleConfig(rule, "window: 10 id_window: 4")));
  Must(model->Learn(MakeBatch(*model, {.count = 3})));
  return Must(Decode(Encode(*model)));
}

void Exercise(Model& model) {
  const std::unique_ptr<Model> copy = Must(Decode(Encode(model)));
  const Batch batch = MakeBatch(model, {.count = 12, .one_offs = 1, .batch_id = "b"});
  std::vector<double> probabilities(batch.size());

  // The file may know these names as another kind.
  model.Predict(batch, probabilities).IgnoreError();
  model.Learn(batch).IgnoreError();
  model.Report();

  MemoryFileSystem files;
  const auto file = Must(files.Open("/journal", FileSystem::Mode::kCreate));
  Must(FileJournal(files, "/journal", 1, 0).Append(model));
  Must(ReplayJournal(*file, 1, *copy));
  Must(Decode(Encode(model)));
}

}  // namespace freshet
