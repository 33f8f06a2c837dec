#include "bench/jobs.h"

#include "bench/load.h"
#include "core/base/status.h"
#include "server/json.h"

namespace freshet::bench {
namespace {

// `work` returns its seconds. If `saved`, the model is snapshotted first.
Job ModelJob(const Target& target, bool saved,
             const std::function<absl::StatusOr<double>(const TempDir&)>& work) {
  return [&target, saved, work]() -> absl::StatusOr<Figures> {
    const TempDir folder;
    if (saved) RETURN_IF_ERROR(BeginExport(target.address()));
    ASSIGN_OR_RETURN(const double seconds, work(folder));
    ASSIGN_OR_RETURN(const v1::Model model, target.client().GetModel());
    return Figures{{"seconds", seconds},
                   {"rate", model.features() / seconds},
                   {"bytes", target.ResidentBytes()}};
  };
}

absl::StatusOr<double> SecondsOf(const absl::StatusOr<ProgramRun>& run) {
  if (!run.ok()) return run.status();
  return run->seconds;
}

}  // namespace

Job CommandJob(const std::vector<std::string>& arguments, size_t events) {
  return [=]() -> absl::StatusOr<Figures> {
    ASSIGN_OR_RETURN(const ProgramRun run, TimeFreshet(arguments));
    Figures figures = {
        {"seconds", run.seconds}, {"rate", events / run.seconds}, {"bytes", run.peak_bytes}};
    google::protobuf::Struct result;
    if (run.out.starts_with('{')) RETURN_IF_ERROR(ReadJson(run.out, result));
    if (result.fields().contains("log_loss")) {
      figures["loss"] = result.fields().at("log_loss").number_value();
    }
    return figures;
  };
}

Sender StreamOf(const std::vector<std::string>& batches) {
  return [&batches](const Target& target) { return RunStream(target.address(), batches); };
}

Job TeachJob(const Sender& send, size_t events, const std::vector<std::string>& flags,
             const v1::ModelConfig& config) {
  return [=]() -> absl::StatusOr<Figures> {
    ASSIGN_OR_RETURN(const Target target, Target::Start(flags));
    if (config.ByteSizeLong() > 0) RETURN_IF_ERROR(target.client().UpdateModel(config).status());
    RETURN_IF_ERROR(CheckLearned(target.client(), 0));  // This also connects the client.
    const double cpu_before = target.CpuSeconds();
    ASSIGN_OR_RETURN(const double seconds, send(target));
    const double cpu = target.CpuSeconds() - cpu_before;
    RETURN_IF_ERROR(CheckLearned(target.client(), events));
    ASSIGN_OR_RETURN(const v1::Convergence convergence, target.client().GetConvergence());
    return Figures{{"seconds", seconds},
                   {"rate", events / seconds},
                   {"cpu", cpu / events},
                   {"bytes", target.PeakResidentBytes()},
                   {"loss", convergence.lifetime_log_loss()}};
  };
}

Job SnapshotJob(const Target& target) {
  return ModelJob(target, false, [&target](const TempDir&) -> absl::StatusOr<double> {
    RETURN_IF_ERROR(target.client().Observe({}, false).status());
    const Stopwatch watch;
    RETURN_IF_ERROR(BeginExport(target.address()));
    return watch.seconds();
  });
}

Job ExportJob(const Target& target, bool through_cli) {
  return ModelJob(
      target, true, [&target, through_cli](const TempDir& folder) -> absl::StatusOr<double> {
        const std::string path = folder.Path("model");
        if (through_cli) {
          return SecondsOf(TimeFreshet({"model", "export", path, "--server", target.address()}));
        }
        const Stopwatch watch;
        RETURN_IF_ERROR(target.client().ExportModel(path).status());
        return watch.seconds();
      });
}

Job RestartJob(Target& target) {
  return ModelJob(target, false, [&target](const TempDir&) -> absl::StatusOr<double> {
    ASSIGN_OR_RETURN(const v1::Model before, target.client().GetModel());
    RETURN_IF_ERROR(target.Stop().status());
    ASSIGN_OR_RETURN(const double seconds, target.Restart());
    RETURN_IF_ERROR(CheckLearned(target.client(), before.version()));
    return seconds;
  });
}

Job CopyJob(const Target& target) {
  return ModelJob(target, true, [&target](const TempDir& folder) {
    // Some file systems would otherwise share the blocks and copy nothing.
    return SecondsOf(
        TimeProgram({"cp", "--reflink=never", target.NewestSnapshot(), folder.path()}));
  });
}

}  // namespace freshet::bench
