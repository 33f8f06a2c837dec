// A bare HTTP/1.1 client for tests and benchmarks, which need to choose every byte and its timing.
#pragma once

#include <absl/status/statusor.h>
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "core/base/status.h"

namespace freshet {

struct HttpAnswer {
  int status = 0;
  std::string head, body;
};

// A request to POST, with JSON's content type. Each of `headers` ends in CR LF.
inline std::string HttpPost(std::string_view call, std::string_view json,
                            std::string_view headers = "") {
  return fmt::format(
      "POST /v1/{} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
      "Content-Length: {}\r\n{}\r\n{}",
      call, json.size(), headers, json);
}

// One connection to loopback. If it cannot be made, Receive fails.
class HttpSocket {
 public:
  // `address` ends in ":PORT".
  explicit HttpSocket(const std::string& address)
      : file_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in peer{};
    peer.sin_family = AF_INET;
    peer.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    peer.sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1)));
    const timeval patience = {.tv_sec = 60, .tv_usec = 0};
    const int on = 1;
    setsockopt(file_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(file_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::ignore = connect(file_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer);
  }
  HttpSocket(const HttpSocket&) = delete;
  HttpSocket& operator=(const HttpSocket&) = delete;
  ~HttpSocket() { close(file_); }

  int file() const { return file_; }

  void Send(std::string_view bytes) const { send(file_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  // The end of input arrives with the bytes. It can still Receive.
  void SendAndHangUp(std::string_view bytes) const {
    send(file_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_MORE);
    shutdown(file_, SHUT_WR);
  }

  // Waits for the next response. UNAVAILABLE if the server closes the connection first.
  absl::StatusOr<HttpAnswer> Receive() {
    constexpr std::string_view kLength = "Content-Length: ";
    while (input_.find("\r\n\r\n") == std::string::npos) RETURN_IF_ERROR(ReadMore());
    HttpAnswer answer;
    answer.head = input_.substr(0, input_.find("\r\n\r\n") + 4);
    answer.status = std::atoi(&answer.head[answer.head.find(' ')]);
    const size_t header = answer.head.find(kLength);
    const size_t length =
        header == std::string::npos ? 0 : std::atol(&answer.head[header + kLength.size()]);
    while (input_.size() < answer.head.size() + length) RETURN_IF_ERROR(ReadMore());
    answer.body = input_.substr(answer.head.size(), length);
    input_.erase(0, answer.head.size() + length);
    return answer;
  }

  absl::StatusOr<HttpAnswer> Ask(std::string_view request) {
    Send(request);
    return Receive();
  }

 private:
  absl::Status ReadMore() {
    char buffer[16 << 10];
    const ssize_t bytes = recv(file_, buffer, sizeof buffer, 0);
    if (bytes < 0 && errno == EAGAIN) return absl::DeadlineExceededError("the server is silent");
    if (bytes <= 0) return absl::UnavailableError("the connection is closed");
    input_.append(buffer, bytes);
    return absl::OkStatus();
  }

  const int file_;
  std::string input_;
};

}  // namespace freshet
