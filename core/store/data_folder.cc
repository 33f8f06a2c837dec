#include "core/store/data_folder.h"

#include "core/store/model_folder.h"
#include "core/store/model_name.h"

namespace freshet {
namespace {

constexpr std::string_view kScratchSuffix = ".freshet-scratch";

}  // namespace

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Open(FileSystem& files,
                                                             const std::string& path) {
  std::unique_ptr<DataFolder> folder(new DataFolder(files, path));
  RETURN_IF_ERROR(folder->Prepare(path));
  return folder;
}

absl::Status DataFolder::Prepare(const std::string& path) {
  RETURN_IF_ERROR(files_.MakeFolder(path));
  auto lock = files_.Open(path + "/lock", FileSystem::Mode::kLock);
  if (absl::IsFailedPrecondition(lock.status())) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "another server is using {}; stop it, or choose another --data-dir", path);
  }
  ASSIGN_OR_RETURN(lock_file_, std::move(lock));
  RETURN_IF_ERROR(files_.MakeFolder(models_path_));
  RETURN_IF_ERROR(files_.MakeFolder(scratch_path_));
  RETURN_IF_ERROR(files_.SyncFolder(path));
  files_.SyncFolder(path + "/..").IgnoreError();  // The parent may not be ours to read.

  RETURN_IF_ERROR(files_.SyncFolder(models_path_));  // A deletion may not be on the disk yet.
  ASSIGN_OR_RETURN(const auto leftovers, files_.List(scratch_path_));
  for (const FileSystem::Entry& entry : leftovers) {
    if (entry.name.ends_with(kScratchSuffix)) {
      RETURN_IF_ERROR(files_.Remove(scratch_path_ + "/" + entry.name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> DataFolder::ModelNames() const {
  ASSIGN_OR_RETURN(const auto folders, files_.List(models_path_));
  std::vector<std::string> names;
  for (const FileSystem::Entry& folder : folders) {
    if (auto name = NameFromStored(folder.name)) names.push_back(*std::move(name));
  }
  return names;
}

std::unique_ptr<ModelStore> DataFolder::StoreOf(std::string_view name) {
  return std::make_unique<ModelFolder>(files_, models_path_ + "/" + StoredName(name),
                                       ScratchPath());
}

absl::StatusOr<std::unique_ptr<File>> DataFolder::OpenScratch() {
  const std::string path = ScratchPath();
  ASSIGN_OR_RETURN(std::unique_ptr<File> file, files_.Open(path, FileSystem::Mode::kCreate));
  RETURN_IF_ERROR(files_.Remove(path));
  return file;
}

std::string DataFolder::ScratchPath() {
  return fmt::format("{}/{}{}", scratch_path_, ++scratch_count_, kScratchSuffix);
}

}  // namespace freshet
