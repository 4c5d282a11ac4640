#include "core/gateway/stream.hpp"

#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>

#include "core/base/error.hpp"

namespace sbx::net {
namespace {

std::array<char, 256 << 10> shared_buffer;
// What a filter takes at once stays with its connection until it is written.
constexpr std::size_t largest_read = 32 << 10;

Error socket_failure(int error) { return Error(std::strerror(error)); }

}  // namespace

Stream::Stream(Loop& loop, Fd fd) : Socket(loop, std::move(fd)) {
  set_option(this->fd(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(this->fd(), SOL_SOCKET, SO_KEEPALIVE, 1);
}

Task<> Stream::connect(Endpoint endpoint, Deadline deadline) {
  const sockaddr_storage raw = endpoint.raw();
  // Each call after the first tells how far the first has come.
  while (::connect(fd(), reinterpret_cast<const sockaddr*>(&raw), sizeof raw) != 0 && errno != EISCONN) {
    if (errno != EINPROGRESS && errno != EALREADY) throw socket_failure(errno);
    if (errno == EALREADY) co_await writable(deadline);
  }
}

Task<bool> Stream::wait_for_tls(int result, Deadline deadline) {
  const int need = ::SSL_get_error(tls_.get(), result);
  if (need == SSL_ERROR_WANT_READ) co_await readable(deadline);
  if (need == SSL_ERROR_WANT_WRITE) co_await writable(deadline);
  co_return need == SSL_ERROR_WANT_READ || need == SSL_ERROR_WANT_WRITE;
}

Task<> Stream::handshake(TlsSession session, Deadline deadline) {
  tls_ = std::move(session);
  ::SSL_set_fd(tls_.get(), fd());
  for (;;) {
    ::ERR_clear_error();
    const int result = ::SSL_do_handshake(tls_.get());
    if (result == 1) co_return;
    const bool may_go_on = co_await wait_for_tls(result, deadline);
    if (!may_go_on) throw tls_failure(tls_.get());
  }
}

Task<std::string_view> Stream::read(Deadline deadline) {
  for (;;) {
    ::ERR_clear_error();
    const ssize_t size = tls_ ? ::SSL_read(tls_.get(), shared_buffer.data(), largest_read)
                              : ::recv(fd(), shared_buffer.data(), largest_read, 0);
    if (size > 0 || (size == 0 && !tls_)) {
      read_ += size;
      co_return std::string_view(shared_buffer.data(), size);
    }
    if (!tls_) {
      if (errno != EAGAIN) throw socket_failure(errno);
      co_await readable(deadline);
      continue;
    }
    if (::SSL_get_error(tls_.get(), static_cast<int>(size)) == SSL_ERROR_ZERO_RETURN)
      co_return std::string_view();
    const bool may_go_on = co_await wait_for_tls(static_cast<int>(size), deadline);
    if (!may_go_on) throw tls_failure(tls_.get());
  }
}

Task<std::string_view> Stream::peek(std::size_t known, Deadline deadline) {
  const auto look = [this] { return ::recv(fd(), shared_buffer.data(), largest_read, MSG_PEEK); };
  ssize_t size = look();
  if (size < 0 ? errno == EAGAIN : size > 0 && std::cmp_less_equal(size, known)) {
    if (known > 0) set_option(fd(), SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(known + 1));
    do {
      co_await readable(deadline);
    } while ((size = look()) < 0 && errno == EAGAIN);
    if (known > 0) set_option(fd(), SOL_SOCKET, SO_RCVLOWAT, 1);
  }
  if (size < 0) throw socket_failure(errno);
  co_return std::string_view(shared_buffer.data(), size);
}

void Stream::skip(std::size_t size) {
  ::recv(fd(), shared_buffer.data(), size, MSG_TRUNC);
  read_ += size;
}

Task<bool> Stream::write(std::string bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    ::ERR_clear_error();
    const ssize_t size = tls_ ? ::SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                              : ::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (size > 0) {
      rest.remove_prefix(size);
      written_ += size;
    } else if (tls_) {
      const bool may_go_on = co_await wait_for_tls(static_cast<int>(size), std::nullopt);
      if (!may_go_on) co_return false;
    } else if (errno == EAGAIN) {
      co_await writable();
    } else {
      co_return false;
    }
  }
  co_return true;
}

// Takes from the source only what the other side has accepted.
Task<> Stream::copy_to(Stream& other) {
  for (;;) {
    const ssize_t size = ::recv(fd(), shared_buffer.data(), shared_buffer.size(), MSG_PEEK);
    if (size == 0) co_return;
    if (size < 0) {
      if (errno != EAGAIN) throw socket_failure(errno);
      co_await readable();
      continue;
    }
    const ssize_t taken = ::send(other.fd(), shared_buffer.data(), size, MSG_NOSIGNAL);
    if (taken < 0 && errno != EAGAIN) co_return;
    if (taken > 0) {
      skip(taken);
      other.written_ += taken;
    }
    if (taken < size) {
      co_await other.writable();
    } else {
      co_await yield_to_loop();
    }
  }
}

Task<> Stream::finish_writing() {
  for (bool is_unsent = tls_ != nullptr; is_unsent;) {
    ::ERR_clear_error();
    const int result = ::SSL_shutdown(tls_.get());
    is_unsent = result < 0 && ::SSL_get_error(tls_.get(), result) == SSL_ERROR_WANT_WRITE;
    if (is_unsent) co_await writable();
  }
  ::shutdown(fd(), SHUT_WR);
}

Endpoint Stream::peer() {
  sockaddr_storage raw{};
  socklen_t size = sizeof raw;
  ::getpeername(fd(), reinterpret_cast<sockaddr*>(&raw), &size);
  return Endpoint::from(raw);
}

void Stream::reset() {
  const sockaddr nowhere{.sa_family = AF_UNSPEC};
  std::ignore = ::connect(fd(), &nowhere, sizeof nowhere);
}

}  // namespace sbx::net
