// The table's sections on files and streams, beside VW on the same events.
#include "bench/jobs.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

// Generated events, as a file of VW text.
struct EventFile {
  std::string path, name;
  size_t events = 0;
};

absl::StatusOr<EventFile> WriteEventFile(const TempDir& folder, const NamedShape& shape,
                                         size_t events) {
  const std::string path = folder.Path(fmt::format("{}-{}.vw", shape.name, events));
  RETURN_IF_ERROR(WriteClickFile(events, TextFormat::kVw, path, shape.shape));
  return EventFile{path, fmt::format("{} {}", Cell(events), shape.name), events};
}

Entry VwEntry(const Settings& settings, const EventFile& file, double loss = kUnmeasured) {
  return {"Peer", "VW", file.name, [&settings, file, loss]() -> absl::StatusOr<Figures> {
            ASSIGN_OR_RETURN(const ProgramRun run, settings.vw.Time(file.path));
            return Figures{{"seconds", run.seconds},
                           {"rate", file.events / run.seconds},
                           {"bytes", run.peak_bytes},
                           {"loss", loss}};
          }};
}

Job ReplayJob(const EventFile& file) {
  return CommandJob({"replay", file.path, "--json"}, file.events);
}

Job ObserveJob(const EventFile& file) {
  const auto send = [path = file.path](const Target& target) -> absl::StatusOr<double> {
    ASSIGN_OR_RETURN(const auto run, TimeFreshet({"observe", path, "--server", target.address()}));
    return run.seconds;
  };
  return TeachJob(send, file.events);
}

// Through BatchWriter::Write, or else Add. `clicks` must outlive the result.
Sender WriterOf(const std::vector<Click>& clicks, bool as_columns) {
  return [&clicks, as_columns](const Target& target) -> absl::StatusOr<double> {
    const ClickStream stream;
    const Stopwatch watch;
    BatchWriter writer(target.client());
    ClickColumns columns(stream);
    for (const Click& click : clicks) {
      RETURN_IF_ERROR(as_columns ? columns.Write(click, writer)
                                 : writer.Add(ToFeatures(stream, click), click.label));
    }
    RETURN_IF_ERROR(columns.Close(writer));
    return watch.seconds();
  };
}

absl::Status PrintShape(const Settings& settings, const NamedShape& shape) {
  const bool usual = &shape == &kEventShapes[0];
  const size_t events = settings.Scaled(shape.events);
  const TempDir folder;
  ASSIGN_OR_RETURN(const EventFile file, WriteEventFile(folder, shape, events));
  ASSIGN_OR_RETURN(const double vw_loss, settings.vw.Loss(file.path));
  ClickStream stream(shape.shape);
  ASSIGN_OR_RETURN(const auto batches, PackBatches(stream, events));
  stream = ClickStream(shape.shape);
  std::vector<Click> clicks(usual ? events : 0);
  for (Click& click : clicks) click = stream.Next();

  Table table;
  const size_t vw = table.Add(VwEntry(settings, file, vw_loss));
  table.Add({"Replay", "CLI", file.name, ReplayJob(file), vw, usual ? 5.0 : 3.0});
  table.Add({"Observe", "CLI", file.name, ObserveJob(file), vw, 3});
  table.Add({"ObserveStream", "gRPC", file.name, TeachJob(StreamOf(batches), events), vw, 5});
  if (usual) {
    table.Add({"BatchWriter::Write", "C++", file.name,
               TeachJob(WriterOf(clicks, /*as_columns=*/true), events), vw});
    table.Add({"BatchWriter::Add", "C++", file.name,
               TeachJob(WriterOf(clicks, /*as_columns=*/false), events), vw});
    table.Add({"ObserveStream, periodic durability", "gRPC", file.name,
               TeachJob(StreamOf(batches), events, {"--durability", "periodic"}), vw});
  }
  ASSIGN_OR_RETURN(const EventFile small, WriteEventFile(folder, shape, events / 50 + 1));
  const size_t small_vw = table.Add(VwEntry(settings, small));
  table.Add({"Replay", "CLI", small.name, ReplayJob(small), small_vw});
  table.Add({"Observe", "CLI", small.name, ObserveJob(small), small_vw});
  return table.Print(settings,
                     fmt::format("shapes: events of the shape `{}`, to the last acknowledgement. "
                                 "Memory is the peak of whichever process learns.",
                                 shape.name));
}

}  // namespace

absl::Status ShapesCase(const Settings& settings) {
  for (const NamedShape& shape : kEventShapes) RETURN_IF_ERROR(PrintShape(settings, shape));
  return absl::OkStatus();
}

absl::Status FormatsCase(const Settings& settings) {
  const TempDir folder;
  ASSIGN_OR_RETURN(const EventFile text,
                   WriteEventFile(folder, kEventShapes[0], settings.Scaled(2e5)));
  RETURN_IF_ERROR(TimeProgram({"gzip", "--fast", "--keep", text.path}).status());
  std::vector<EventFile> files = {{text.path, "VW text", text.events},
                                  {text.path + ".gz", "VW text, gzip", text.events}};
  for (const auto& [name, format] :
       {std::pair("CSV", TextFormat::kCsv), std::pair("JSON Lines", TextFormat::kJsonLines),
        std::pair("LIBSVM", TextFormat::kLibsvm)}) {
    files.push_back({folder.Path(name), name, text.events});
    RETURN_IF_ERROR(WriteClickFile(text.events, format, files.back().path));
  }

  ASSIGN_OR_RETURN(const Target target, Target::Start());
  Table table;
  const size_t vw = table.Add(VwEntry(settings, files[0]));
  for (size_t i = 0; i < files.size(); ++i) {
    const EventFile& file = files[i];
    const std::string model = fmt::format("m{}", i);
    RETURN_IF_ERROR(target.client().WithModel(model).CreateModel().status());
    std::vector<std::string> command = {"observe",        file.path, "--server",
                                        target.address(), "--model", model};
    RETURN_IF_ERROR(TimeFreshet(command).status());
    command[0] = "predict";
    table.Add({"Replay", "CLI", file.name, ReplayJob(file), vw});
    table.Add({"Observe", "CLI", file.name, ObserveJob(file), vw});
    table.Add({"Predict", "CLI", file.name, CommandJob(command, file.events), vw});
  }
  return table.Print(settings,
                     fmt::format("formats: {}, beside VW learning the plain text", text.name));
}

absl::Status LearnersCase(const Settings& settings) {
  const TempDir folder;
  ASSIGN_OR_RETURN(const EventFile file,
                   WriteEventFile(folder, kEventShapes[0], settings.Scaled(2e5)));
  ClickStream stream;
  ASSIGN_OR_RETURN(const auto batches, PackBatches(stream, file.events));
  Table table;
  const size_t vw = table.Add(VwEntry(settings, file));
  for (const char* rule : kRuleNames) {
    v1::ModelConfig config;
    config.set_rule(rule);
    table.Add({"Replay", "CLI", rule,
               CommandJob({"replay", file.path, "--json", "--rule", rule}, file.events), vw});
    table.Add(
        {"ObserveStream", "gRPC", rule, TeachJob(StreamOf(batches), file.events, {}, config), vw});
  }
  return table.Print(settings, fmt::format("learners: each rule on {}", file.name));
}

absl::Status FittingCase(const Settings& settings) {
  constexpr size_t kFewestRows = 200;  // Enough to hold both labels.
  const TempDir folder;
  Table table;
  for (const NamedShape& shape : kEventShapes) {
    const size_t events = std::max(kFewestRows, settings.Scaled(shape.events / 50));
    ASSIGN_OR_RETURN(const EventFile file, WriteEventFile(folder, shape, events));
    const size_t vw = table.Add(VwEntry(settings, file));
    table.Add({"Fit", "CLI", file.name,
               CommandJob({"fit", file.path, "--out", folder.Path("model")}, events), vw});
  }
  return table.Print(settings, "fitting: to the optimum, beside one pass of VW");
}

}  // namespace freshet::bench
