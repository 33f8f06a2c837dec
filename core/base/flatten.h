#pragma once

// Inlines all that a hot function calls. Not under the sanitizers, where GCC can then take many
// minutes to compile it.
#ifdef FRESHET_SANITIZED
#define FRESHET_FLATTEN
#else
#define FRESHET_FLATTEN [[gnu::flatten]]
#endif
