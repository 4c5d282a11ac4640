#pragma once

#include <memory>

#include "core/base/units.hpp"
#include "core/gateway/async.hpp"
#include "core/gateway/tls.hpp"

namespace sbx::net {

// One side of a connection: TCP, and TLS on top of it after handshake(). Failures throw.
// The views that it gives lie in a buffer which all streams share, and last until the next suspension.
class Stream : public Socket {
 public:
  Stream(Loop& loop, Fd fd);

  Task<> connect(Endpoint endpoint, Deadline deadline);
  Task<> handshake(TlsSession session, Deadline deadline);

  // Empty at the end.
  Task<std::string_view> read(Deadline deadline = {});
  // Waits until more than KNOWN bytes are there, and leaves them there. No longer than that at the end.
  Task<std::string_view> peek(std::size_t known, Deadline deadline);
  void skip(std::size_t size);
  // False if the peer takes no more.
  Task<bool> write(std::string bytes);
  // Without TLS on either side. Needs no memory of its own, however slow the reader.
  Task<> copy_to(Stream& other);

  Task<> finish_writing();
  // Ends both directions at once, and wakes whoever waits for either.
  void reset();

  Endpoint peer();
  Bytes bytes_read() const { return read_; }
  Bytes bytes_written() const { return written_; }

 private:
  // False if the TLS call that gave RESULT has failed for good.
  Task<bool> wait_for_tls(int result, Deadline deadline);

  TlsSession tls_;
  Bytes read_ = 0, written_ = 0;
};

}  // namespace sbx::net
