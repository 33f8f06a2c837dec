// usage: shop ADDRESS. Teaches a server that Oslo says yes, and fails unless it has learned that.
#include <iostream>

#include "freshet/batch_writer.h"
#include "freshet/client.h"

int main(int, char** argv) {
  const absl::StatusOr<freshet::Client> client = freshet::Client::Create({.address = argv[1]});
  if (!client.ok()) return 1;
  for (int i = 0; i < 20; ++i) {
    if (!client->Observe({{"city", "Oslo"}}, true).ok()) return 1;
  }
  const auto answer = client->Predict({{"city", "Oslo"}});
  std::cout << answer.status() << "\n";
  return answer.ok() && answer->version() == 20 && answer->probability() > 0.8 ? 0 : 1;
}
