// The calls that move a model between a server and a file.
#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "client/connection.h"
#include "freshet/client.h"

namespace freshet {
inline namespace client {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

absl::Status FileError(std::string_view verb, const std::string& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, fmt::format("cannot {} {:?}", verb, path));
}

// Makes a rename in the file's folder survive a power cut, where the folder allows it.
void SyncFolderOf(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / ".";
  if (const File handle(std::fopen(folder.c_str(), "re"), std::fclose); handle) {
    fsync(fileno(handle.get()));
  }
}

}  // namespace

absl::StatusOr<uint64_t> Client::ExportModel(const std::string& path) const {
  std::error_code absent;
  const auto existing = std::filesystem::symlink_status(path, absent);
  if (exists(existing) && !is_regular_file(existing)) {
    return absl::InvalidArgumentError(
        fmt::format("{:?} is a folder, link or device; name a file to export to", path));
  }
  grpc::ClientContext context;
  const absl::Time deadline = absl::Now() + connection_->options().transfer_timeout;
  const auto node = connection_->Prepare(context, deadline);
  if (!node.ok()) return node.status();

  std::string partial = path + ".partial-XXXXXX";
  const int descriptor = mkostemp(partial.data(), O_CLOEXEC);  // Mode 0600.
  if (descriptor < 0) return FileError("write", path);
  absl::Cleanup remove_partial = [&] { unlink(partial.c_str()); };
  const File file(fdopen(descriptor, "w"), std::fclose);
  if (!file) return FileError("write", path);

  v1::ExportModelRequest request;
  request.set_name(model_);
  const auto chunks = (*node)->stub.ExportModel(&context, request);
  uint64_t size = 0;
  absl::Status status;
  for (v1::ExportModelResponse response; status.ok() && chunks->Read(&response);) {
    const std::string& chunk = response.chunk();
    size += chunk.size();
    if (std::fwrite(chunk.data(), 1, chunk.size(), file.get()) != chunk.size()) {
      status = FileError("write", path);
      context.TryCancel();
    }
  }
  status.Update(connection_->Explain(**node, chunks->Finish()));
  if (!status.ok()) return status;

  if (std::fflush(file.get()) != 0 || fsync(descriptor) != 0 ||
      std::rename(partial.c_str(), path.c_str()) != 0) {
    return FileError("write", path);
  }
  std::move(remove_partial).Cancel();
  SyncFolderOf(path);
  return size;
}

absl::StatusOr<v1::Model> Client::ImportModel(const std::string& path, bool replace) const {
  const File file(std::fopen(path.c_str(), "re"), std::fclose);
  if (!file) return FileError("read", path);
  grpc::ClientContext context;
  const auto node =
      connection_->Prepare(context, absl::Now() + connection_->options().transfer_timeout);
  if (!node.ok()) return node.status();

  v1::Model model;
  const auto chunks = (*node)->stub.ImportModel(&context, &model);
  v1::ImportModelRequest request;
  request.set_name(model_);
  request.set_replace(replace);
  absl::Status status;
  std::string& chunk = *request.mutable_chunk();
  do {
    chunk.resize(kChunkBytes);
    chunk.resize(std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()) != 0) {
      status = FileError("read", path);
      context.TryCancel();
    }
  } while (status.ok() && chunks->Write(request) && std::feof(file.get()) == 0);
  chunks->WritesDone();
  status.Update(connection_->Explain(**node, chunks->Finish()));
  if (!status.ok()) return status;
  return model;
}

}  // namespace client
}  // namespace freshet
