// freshet-mpi. It is a program of its own so that nothing else needs MPI.
#include <mpi.h>

#include <algorithm>

#include "cli/fit/fit.h"

namespace {

// MPI counts in ints, so longer messages go in pieces. A failed call ends the whole job.
constexpr size_t kLongestMessage = size_t{1} << 27;

class World final : public freshet::fit::Group {
 public:
  World(int& argc, char**& argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~World() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  // MPI_Allreduce does not promise every rank the same rounding, and they must take the same steps.
  void Add(std::span<double> values) override {
    for (size_t at = 0; at < values.size(); at += kLongestMessage) {
      const int count = static_cast<int>(std::min(kLongestMessage, values.size() - at));
      double* piece = &values[at];
      MPI_Reduce(rank_ == 0 ? MPI_IN_PLACE : piece, rank_ == 0 ? piece : nullptr, count, MPI_DOUBLE,
                 MPI_SUM, 0, MPI_COMM_WORLD);
      MPI_Bcast(piece, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
  }

  void Broadcast(std::string& bytes, int from) override {
    uint64_t size = bytes.size();
    MPI_Bcast(&size, 1, MPI_UINT64_T, from, MPI_COMM_WORLD);
    bytes.resize(size);
    for (size_t at = 0; at < size; at += kLongestMessage) {
      const int count = static_cast<int>(std::min(kLongestMessage, size - at));
      MPI_Bcast(&bytes[at], count, MPI_BYTE, from, MPI_COMM_WORLD);
    }
  }

 private:
  int rank_ = 0, size_ = 1;
};

}  // namespace

int main(int argc, char** argv) {
  World world(argc, argv);
  return freshet::cli::RunFitProgram(argc, argv, world);
}
