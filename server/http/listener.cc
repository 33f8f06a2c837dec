// All that uses Boost.Beast and Asio is in this one file, because they are slow to compile.
#include "server/http/listener.h"

#include <absl/strings/strip.h>
#include <pthread.h>

#include <algorithm>
#include <list>
#include <thread>
#include <utility>
#include <vector>

// Asio needs <utility> before it.
#include <boost/asio/dispatch.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_dynamic_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "core/base/status.h"

namespace freshet::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using Parser = beast::http::request_parser<beast::http::basic_dynamic_body<beast::flat_buffer>>;

constexpr size_t kMaxHeadBytes = 32 << 10;
constexpr size_t kHeadReadBytes = 4 << 10, kBodyReadBytes = 64 << 10;
constexpr size_t kUnchargedResponseBytes = 64 << 10;
constexpr auto kSweepInterval = std::chrono::milliseconds(500);
constexpr auto kAcceptPause = std::chrono::milliseconds(50);

std::string_view View(beast::string_view text) { return {text.data(), text.size()}; }

class Connection;

// A thread, and the connections that only it touches.
struct Loop {
  std::atomic<size_t> load = 0;        // Its connections, and those on their way to it.
  std::atomic<size_t> owed = 0;        // Requests being served, and responses being sent.
  std::list<Connection*> connections;  // The one that has waited longest is first.
  asio::io_context io{1};
  asio::steady_timer sweep{io};
  std::jthread thread;
};

// Reads a request, has it served, writes the response, and starts over. It has one operation
// pending at a time, which keeps it alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(const ListenerOptions& options, Handler& handler, Loop& loop, Socket socket)
      : options_(options),
        handler_(handler),
        loop_(loop),
        place_(loop.connections.insert(loop.connections.end(), this)),
        socket_(std::move(socket)),
        held_(options.budget) {}

  ~Connection() { Close(); }

  void Start(asio::ssl::context* tls) {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    if (tls == nullptr) return AwaitRequest();
    Allow(options_.transfer_time);
    tls_.emplace(socket_, *tls);
    tls_->async_handshake(asio::ssl::stream_base::server, Then(&Connection::AwaitRequest));
  }

  bool overdue(Clock::time_point now) const { return now > deadline_; }
  bool being_served() const { return deadline_ == Clock::time_point::max(); }

  void Close() {
    if (!std::exchange(open_, false)) return;
    error_code ignored;
    socket_.close(ignored);
    loop_.connections.erase(place_);
    --loop_.load;
    SetOwed(false);
  }

 private:
  // What follows an operation, unless it fails. One type for all keeps the compile short.
  struct Step {
    void operator()(const error_code& error, size_t bytes = 0) const {
      if (error || !self->open_) return self->Close();
      if (reads) self->input_.commit(bytes);
      ((*self).*next)();
    }

    std::shared_ptr<Connection> self;
    void (Connection::*next)();
    bool reads;
  };

  Step Then(void (Connection::*next)(), bool reads = false) {
    return {shared_from_this(), next, reads};
  }

  void Read(size_t most, void (Connection::*next)()) {
    const asio::mutable_buffer space = input_.prepare(most);
    tls_ ? tls_->async_read_some(space, Then(next, true))
         : socket_.async_read_some(space, Then(next, true));
  }

  void Write(void (Connection::*next)()) {
    const asio::const_buffer bytes(output_.data(), output_.size());
    tls_ ? asio::async_write(*tls_, bytes, asio::transfer_all(), Then(next))
         : asio::async_write(socket_, bytes, asio::transfer_all(), Then(next));
  }

  void Allow(Clock::duration time) {
    deadline_ = Clock::now() + time;
    loop_.connections.splice(loop_.connections.end(), loop_.connections, place_);
  }

  void SetOwed(bool owed) {
    if (std::exchange(owed_, owed) != owed) owed ? ++loop_.owed : --loop_.owed;
  }

  void AwaitRequest() {
    parser_.emplace();
    parser_->header_limit(kMaxHeadBytes);
    parser_->body_limit(UINT64_MAX);  // The handler has the limit.
    request_ = {};
    if (input_.capacity() > kMaxHeadBytes) input_.shrink_to_fit();
    if (input_.size() > 0) return BeginRequest();
    Allow(options_.idle_time);
    Read(kHeadReadBytes, &Connection::BeginRequest);
  }

  void BeginRequest() {
    Allow(options_.transfer_time);
    Parse();
  }

  void Parse() {
    const bool had_head = parser_->is_header_done();
    error_code error;
    while (!error && input_.size() > 0 && !parser_->is_done()) {
      input_.consume(parser_->put(input_.data(), error));
    }
    if (error == beast::http::error::need_more) {
      error = input_.size() > kMaxHeadBytes ? beast::http::error::header_limit : error_code();
    }
    if (error == beast::http::error::header_limit) {
      return Send(ErrorResponse(
          431, InvalidArgument("the headers are over {} bytes; send fewer", kMaxHeadBytes)));
    }
    if (error) {
      return Send(ErrorResponse(InvalidArgument(
          "the request is not HTTP/1.1 ({}); gRPC has its own port", error.message())));
    }
    if (!parser_->is_header_done()) return Read(kHeadReadBytes, &Connection::Parse);

    DescribeRequest();
    std::optional<Response> refusal = had_head ? std::nullopt : handler_.Screen(request_);
    if (!refusal) refusal = handler_.HoldBody(request_, held_);
    if (refusal) return Send(*refusal);
    if (parser_->is_done()) return Serve();
    if (!had_head && beast::iequals(parser_->get()[beast::http::field::expect], "100-continue")) {
      output_ = "HTTP/1.1 100 Continue\r\n\r\n";
      return Write(&Connection::Parse);
    }
    const uint64_t left = parser_->content_length_remaining().value_or(kBodyReadBytes);
    Read(std::min<uint64_t>(left, kBodyReadBytes), &Connection::Parse);
  }

  void DescribeRequest() {
    using beast::http::field;
    const auto& message = parser_->get();
    const std::string_view target = View(message.target());
    const asio::const_buffer body = message.body().data();
    request_ = {.method = View(message.method_string()),
                .path = target.substr(0, target.find('?')),
                .host = View(message[field::host]),
                .origin = View(message[field::origin]),
                .authorization = View(message[field::authorization]),
                .content_type = View(message[field::content_type]),
                .content_encoding = View(message[field::content_encoding]),
                .content_length = parser_->content_length().value_or(0),
                .body = {static_cast<const char*>(body.data()), body.size()},
                .socket = socket_.native_handle()};
  }

  void Serve() {
    deadline_ = Clock::time_point::max();
    SetOwed(true);
    // The reference moves along, so that the connection is never destroyed on another thread.
    handler_.Serve(request_, [self = shared_from_this()](Response response) mutable {
      const auto executor = self->loop_.io.get_executor();
      asio::dispatch(executor, [self = std::move(self), response = std::move(response)] {
        self->Send(response);
      });
    });
  }

  void Send(const Response& response) {
    keep_alive_ = parser_->is_done() && parser_->keep_alive();
    const auto status = static_cast<beast::http::status>(response.status);
    output_ = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n"
        "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n{}\r\n{}",
        response.status, View(beast::http::obsolete_reason(status)), response.content_type,
        response.body.size(), keep_alive_ ? "keep-alive" : "close", response.headers,
        request_.method == "HEAD" ? std::string_view() : response.body);
    parser_.reset();
    held_.Force(output_.size() > kUnchargedResponseBytes ? output_.size() : 0);
    SetOwed(true);
    Allow(options_.transfer_time);
    Write(&Connection::Sent);
  }

  void Sent() {
    std::string().swap(output_);
    held_.Force(0);
    SetOwed(false);
    if (keep_alive_) return AwaitRequest();
    error_code ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
    Discard();
  }

  // Closing with input unread would reset the connection, and the client could lose the response.
  void Discard() {
    input_.clear();
    socket_.async_read_some(input_.prepare(kHeadReadBytes), Then(&Connection::Discard));
  }

  const ListenerOptions& options_;
  Handler& handler_;
  Loop& loop_;
  const std::list<Connection*>::iterator place_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  Clock::time_point deadline_;
  bool open_ = true, owed_ = false, keep_alive_ = false;

  beast::flat_buffer input_;
  std::optional<Parser> parser_;
  Request request_;
  std::string output_;
  Charge held_;
};

absl::StatusOr<std::unique_ptr<asio::ssl::context>> MakeTls(const Tls& pem) try {
  if (pem.chain.empty()) return nullptr;
  auto tls = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  tls->use_certificate_chain(asio::buffer(pem.chain));
  tls->use_private_key(asio::buffer(pem.key), asio::ssl::context::pem);
  if (!pem.client_ca.empty()) {
    tls->add_certificate_authority(asio::buffer(pem.client_ca));
    tls->set_verify_mode(asio::ssl::verify_peer | asio::ssl::verify_fail_if_no_peer_cert);
    // Without a name for its sessions, OpenSSL fails a verified client that tries to resume one.
    constexpr unsigned char kName[] = "freshet";
    SSL_CTX_set_session_id_context(tls->native_handle(), kName, sizeof kName);
  }
  return tls;
} catch (const boost::system::system_error& error) {
  return InvalidArgument("the TLS files are not matching PEM ({}); check them", error.what());
}

class AsioListener final : public Listener {
 public:
  AsioListener(ListenerOptions options, Handler& handler, std::unique_ptr<asio::ssl::context> tls)
      : options_(std::move(options)),
        handler_(handler),
        tls_(std::move(tls)),
        loops_(
            std::clamp<size_t>(std::thread::hardware_concurrency(), 1, options_.max_connections)),
        acceptor_(loops_[0].io),
        pause_(loops_[0].io) {}

  ~AsioListener() override { Stop({}); }

  absl::Status Listen() try {
    const std::string host(absl::StripSuffix(absl::StripPrefix(options_.host, "["), "]"));
    const tcp::endpoint endpoint =
        *tcp::resolver(loops_[0].io).resolve(host, std::to_string(options_.port), {}).begin();
    acceptor_ = tcp::acceptor(loops_[0].io, endpoint);
    port_ = acceptor_.local_endpoint().port();
    Accept();
    for (Loop& loop : loops_) {
      Sweep(loop);
      loop.thread = std::jthread([&loop] { loop.io.run(); });
      pthread_setname_np(loop.thread.native_handle(), "http");
    }
    return absl::OkStatus();
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(error.code().message());
  }

  int port() const override { return port_; }

  void Stop(Clock::time_point deadline) override {
    for (Loop& loop : loops_) {
      while (loop.owed > 0 && Clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      loop.io.stop();
      loop.thread = {};
    }
    error_code ignored;
    acceptor_.close(ignored);
  }

 private:
  void Accept() {
    Loop& loop = *std::ranges::min_element(loops_, {}, [](Loop& one) { return one.load.load(); });
    acceptor_.async_accept(loop.io, [this, &loop](const error_code& error, Socket socket) {
      if (error) {  // Most likely, the process has no files left.
        pause_.expires_after(kAcceptPause);
        return pause_.async_wait([this](const error_code&) { Accept(); });
      }
      ++loop.load;
      asio::dispatch(loop.io, [this, &loop, socket = std::move(socket)]() mutable {
        Adopt(loop, std::move(socket));
      });
      Accept();
    });
  }

  void Adopt(Loop& loop, Socket socket) {
    std::make_shared<Connection>(options_, handler_, loop, std::move(socket))->Start(tls_.get());
    if (loop.connections.size() <= options_.max_connections / loops_.size()) return;
    // At worst, this finds the new one.
    (*std::ranges::find(loop.connections, false, &Connection::being_served))->Close();
  }

  void Sweep(Loop& loop) {
    const Clock::time_point now = Clock::now();
    for (auto next = loop.connections.begin(); next != loop.connections.end();) {
      if (Connection& connection = **next++; connection.overdue(now)) connection.Close();
    }
    loop.sweep.expires_after(kSweepInterval);
    loop.sweep.async_wait([this, &loop](const error_code&) { Sweep(loop); });
  }

  const ListenerOptions options_;
  Handler& handler_;
  const std::unique_ptr<asio::ssl::context> tls_;
  std::vector<Loop> loops_;  // Destroyed in order: the first's accept holds a socket of another.
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  int port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const ListenerOptions& options,
                                                          Handler& handler) {
  ASSIGN_OR_RETURN(auto tls, MakeTls(options.tls));
  auto listener = std::make_unique<AsioListener>(options, handler, std::move(tls));
  RETURN_IF_ERROR(listener->Listen());
  return listener;
}

}  // namespace freshet::http
