#include <absl/container/flat_hash_set.h>

#include "core/base/status.h"
#include "core/features/decode.h"
#include "core/features/limits.h"

namespace freshet {
namespace {

absl::Status CheckIds(const v1::RankRequest& request, int count) {
  absl::flat_hash_set<uint64_t> seen(2 * count);
  for (int i = 0; i < count; ++i) {
    const std::string& id = IdOf(request, i);
    if (id.empty() || id.size() > kMaxNameBytes) {
      return InvalidArgument("candidate {}: its id has {} bytes; give it one of 1 to {}", i,
                             id.size(), kMaxNameBytes);
    }
    if (!seen.insert(Hash(id)).second) {
      return InvalidArgument("candidate {}: an earlier one has the id {}; send each once", i,
                             Quoted(id));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DecodeCandidates(const v1::RankRequest& request, BatchBuilder& builder) {
  const bool rows = !request.candidates().empty();
  if (rows && (request.has_columns() || !request.ids().empty())) {
    return InvalidArgument("send either `candidates`, or `ids` and `columns`; this has both");
  }
  const int count = rows ? request.candidates_size() : request.ids_size();
  if (count > static_cast<int>(kMaxCandidates)) {
    return InvalidArgument("there are {} candidates and the limit is {}; send fewer", count,
                           kMaxCandidates);
  }
  if (const size_t size = EventCount(request.columns());
      size != 0 && size != static_cast<size_t>(count)) {
    return InvalidArgument("`columns` holds {} candidates but there are {} `ids`; give each its id",
                           size, count);
  }
  RETURN_IF_ERROR(CheckIds(request, count));
  RETURN_IF_ERROR(DecodeContext(request.context(), &request.query(), builder));
  if (!rows) return DecodeColumns(request.columns(), builder, &request.ids());

  const BatchBuilder::Field id = builder.Intern(kIdFeature);
  for (int i = 0; i < count; ++i) {
    const v1::Candidate& candidate = request.candidates(i);
    builder.AddCategory(id, candidate.id());
    const absl::Status status = DecodeEvent(candidate.features(), candidate.sparse(), {}, builder);
    if (!status.ok()) return Annotate(status, fmt::format("candidate {}", i));
  }
  return absl::OkStatus();
}

}  // namespace freshet
