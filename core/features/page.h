#pragma once

#include "core/features/batch.h"

namespace freshet {

// Makes a page's candidates into events that each hold the context, in the same order.
void LayOutPage(const Batch& page, Batch& examples);

}  // namespace freshet
