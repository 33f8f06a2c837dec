// Lets long work share a core with short calls. The kernel often leaves a thread that has just
// woken to wait out the running one's time slice, which is milliseconds. Thread-safe.
#pragma once

namespace freshet {

// Says that calls are arriving. It costs next to nothing.
void NoteCall();

// Whether any has of late.
bool CallsAreArriving();

// For long work to call every 100 microseconds or less, with no lock held that a prediction needs.
// While calls are arriving it lets other threads run; but it makes up for any that runs long.
void GiveWay();

}  // namespace freshet
