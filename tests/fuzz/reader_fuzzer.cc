// Any bytes must give events or an error, and the same ones however they arrive. The first byte
// and the length choose the options, and the rest is the file.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/formats/transcript.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  constexpr std::array kFormats = {"", "", "", "", "csv", "jsonl", "libsvm", "vw"};
  const uint8_t choice = data[0];
  freshet::ReaderOptions options;
  options.format = kFormats[choice % kFormats.size()];
  options.need_labels = (choice & 8) == 0;
  if ((choice & 16) != 0) options.positive = "a";
  if ((choice & 32) != 0) options.id = "tag";
  if ((choice & 64) != 0) options.weight = "w";
  if ((choice & 128) != 0) options.categorical = {"c"};

  options.shuffle = size % 5 == 0;
  if (size % 7 == 0) options.label = "column1";
  if (size % 11 == 0) options.encoding = "utf-16le";
  if (size % 13 == 0) {
    using freshet::LearnedAs;
    options.ask_model = freshet::Knowing({{"a", LearnedAs::kNumber},
                                          {"B", LearnedAs::kCategory},
                                          {"c.hour", LearnedAs::kCategory}})
                            .ask_model;
  }

  const std::string file(data + 1, data + size);
  if (freshet::Transcript(file, options) != freshet::Transcript(file, options, 3, 1)) std::abort();
  return 0;
}
