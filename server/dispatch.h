// The way of a unary call from either front end to its handler: who may make it, which thread runs
// it, what memory it holds meanwhile, and how long it took.
#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>

#include <chrono>
#include <string_view>

#include "server/backend.h"

namespace freshet {

// Parsed rows take up to about this many times the bytes that they were sent in.
inline constexpr size_t kParsedPerWireByte = 8;

// Calls with no more work than this, in bytes to decode, run on the thread that received them.
inline constexpr size_t kQuickBytes = 32 << 10;

// An empty message. A small one needs no allocation.
template <typename Proto>
class OnArena {
 public:
  OnArena() : arena_(Options()), message_(*Proto::default_instance().New(&arena_)) {}

  Proto& message() { return message_; }

 private:
  google::protobuf::ArenaOptions Options() {
    google::protobuf::ArenaOptions options;
    options.initial_block = first_block_;
    options.initial_block_size = sizeof first_block_;
    options.max_block_size = 256 << 10;
    return options;
  }

  alignas(8) char first_block_[8 << 10];
  google::protobuf::Arena arena_;
  Proto& message_;
};

// One call that has arrived, as its front end holds it. One thread at a time uses it.
class UnaryCall {
 public:
  virtual ~UnaryCall() = default;

  // The value of the header, or empty.
  virtual std::string_view authorization() const = 0;

  // How often other nodes have passed it on, and the id of the node that the last meant it for.
  virtual int hops() const { return 0; }
  virtual std::string_view addressee() const { return {}; }

  // Of the request, in bytes.
  virtual size_t size() const = 0;

  // Whether the caller is known to have given up, and whether it seems to have.
  virtual bool abandoned() const { return false; }
  virtual bool may_be_abandoned() const { return abandoned(); }

  virtual absl::Status Parse(google::protobuf::Message& request) const = 0;

  // Exactly one of these is called, once, and nothing after it.
  virtual void Answer(const google::protobuf::Message& response) = 0;
  virtual void Fail(const absl::Status& error) = 0;
};

// Whether the caller may make the call now. Dispatch checks this too; a front end can ask before it
// reads the request.
absl::Status Admit(const Backend& backend, Method method, std::string_view authorization);

// Refuses a call that was passed on to another node, whose address this server has.
absl::Status CheckAddressee(const Backend& backend, std::string_view addressee);

// Makes a call on the server's own authority, and waits for it.
absl::Status CallSelf(Backend& backend, Method method, const google::protobuf::Message& request);

// Serves the call, before returning or later on another thread. Never waits.
void Dispatch(Backend& backend, Protocol protocol, Method method, std::unique_ptr<UnaryCall> call);

}  // namespace freshet
