// write_seeds FOLDER: writes valid inputs for each fuzzer to FOLDER/NAME.

#include <google/protobuf/text_format.h>

#include <filesystem>
#include <fstream>

#include "core/store/file_journal.h"
#include "freshet/v1/events.pb.h"
#include "tests/fuzz/exercise.h"
#include "tests/store/memory_file_system.h"
#include "tests/store/samples.h"

namespace freshet {
namespace {

constexpr const char* kColumns = R"pb(
  size: 3
  labels: [ true, false, true ]
  weights: [ 1, 0.5, 2 ]
  event_ids: [ "a", "", "b" ]
  features {
    name: "n"
    numbers: [ 1, 2.5, -1e9 ]
  }
  features {
    name: "f"
    floats: [ 1, 7 ]
    rows: [ 0, 2 ]
  }
  features {
    name: "c"
    numbers: [ 1, 2, 3 ]
  }
  features {
    name: "b"
    bools: [ true, false, true ]
  }
  features {
    name: "s"
    strings: [ "x", "y" ]
    codes: [ 1, -1, 0 ]
  }
  features {
    name: "p"
    packed {
      data: "abc"
      lengths: [ 1, 2, 0 ]
    }
    rows: [ 0, 0, 1 ]
  }
  sparse {
    counts: [ 2, 0, 1 ]
    names {
      data: "uvu"
      lengths: [ 1, 1, 1 ]
    }
    values: [ 0.5, 1, 3 ]
  }
)pb";

constexpr const char* kEvent = R"pb(
  label: true
  weight: 2
  sparse { key: "u" value: 0.5 }
  features {
    fields {
      key: "n"
      value { number_value: 2.5 }
    }
    fields {
      key: "c"
      value { number_value: 7 }
    }
    fields {
      key: "z"
      value { null_value: NULL_VALUE }
    }
    fields {
      key: "set"
      value {
        list_value {
          values { string_value: "x" }
          values { number_value: 1 }
        }
      }
    }
    fields {
      key: "user"
      value {
        struct_value {
          fields {
            key: "member"
            value { bool_value: true }
          }
        }
      }
    }
  }
)pb";

template <typename Message>
std::string Serialised(const char* text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) std::abort();
  return message.SerializeAsString();
}

void WriteSeeds(const std::filesystem::path& folder) {
  int count = 0;
  const auto write = [&](const char* fuzzer, const std::string& bytes) {
    std::filesystem::create_directories(folder / fuzzer);
    std::ofstream(folder / fuzzer / fmt::format("seed-{}", ++count), std::ios::binary) << bytes;
  };
  for (size_t rule = 0; rule < kRuleNames.size(); ++rule) {
    write("decoder", static_cast<char>(4 * rule) + Serialised<v1::Columns>(kColumns));
    write("decoder", static_cast<char>(4 * rule + 3) + Serialised<v1::Event>(kEvent));
    write("snapshot", Encode(*Must(Model::Create(RuleConfig(kRuleNames[rule])))));

    const auto model = ModelBeforeJournal(kRuleNames[rule]);
    MemoryFileSystem files;
    files.Put("/journal", "");
    FileJournal journal(files, "/journal", 1, 0);
    for (const char* change : {"", "window: 12 categorical: 'c' max_memory_bytes: 1048576"}) {
      Must(model->Update(Config(change), {}));
      Must(model->Learn(MakeBatch(*model, {model->version(), 5, 0, true, change})));
      Must(journal.Append(*model));
      write("journal", static_cast<char>(rule) + files.Contents().at("/journal"));
      write("snapshot", Encode(*model));
    }
  }
  for (const char* file : {"label,c,w,tag,n\n1,\"a,b\",2,x,1.5\n0,,1,y,\n", "1 3:0.5 7:2\n-1 2:1\n",
                           "{\"label\": true, \"u\": {\"n\": 1}, \"s\": [\"a\"]}\n",
                           "1 2 'x|a b:2 c |d e\n-1 |a b:1\n"}) {
    write("reader", '\0' + std::string(file));
  }
}

}  // namespace
}  // namespace freshet

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  freshet::WriteSeeds(argv[1]);
}
