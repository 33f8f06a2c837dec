#pragma once

#include <memory>

#include "core/learn/model.h"

namespace freshet {

// What a fuzzed journal is applied to: a small model that has learned a few events.
std::unique_ptr<Model> ModelBeforeJournal(const char* rule);

// Does all that a server would with a model it has loaded. Aborts if it then cannot be restored.
void Exercise(Model& model);

}  // namespace freshet
