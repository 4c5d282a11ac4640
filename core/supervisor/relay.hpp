#pragma once

#include <termios.h>

#include <functional>
#include <string>
#include <vector>

#include "core/model/sandbox_spec.hpp"
#include "core/model/service.hpp"
#include "core/sys/fd.hpp"

namespace sbx {

// Stands between the command and sbx's own stdout and stderr, where its output must be seen. Where they are
// a terminal the command gets a pseudo-terminal, and if it would have read that terminal, keys go there too.
class StreamRelay final : public Service {
 public:
  // Sees each piece of output, and gives the part to pass on. STREAM is 1 or 2.
  using Filter = std::function<std::string_view(int stream, std::string_view bytes)>;

  // Whether the command would get a terminal of its own.
  static bool can_lend_terminal();

  explicit StreamRelay(Filter filter);
  ~StreamRelay() override { pause(); }

  // Why a file did not take some of the output, or 0.
  int write_error() const { return write_error_; }
  // Once it is drained: the ends from which it has read.
  std::vector<Fd> take_outputs();
  const Streams& streams() const { return streams_; }

  void started() override { commands_ends_.clear(); }
  std::optional<Duration> add_waits(std::vector<pollfd>& waits) override;
  void work(std::span<const pollfd> waits) override;
  bool take_signal(int signal) override;
  void pause() override;
  void died_of(int signal) override;
  bool drain() override;

 private:
  // Bytes on their way from one descriptor to another. Nothing more is read until they are written, so a slow
  // reader holds the command back as it would without us.
  struct Flow {
    int from = -1;
    int to = -1;
    std::size_t largest_write = 0;  // that cannot block
    Fd owned;
    std::string pending;
    std::size_t sent = 0;

    bool is_waiting_to_write() const { return sent < pending.size(); }
  };

  int add_output(int stream, bool takes_keys);
  void read_from(Flow& flow);
  void write_to(Flow& flow);
  bool claim_keyboard();

  Filter filter_;
  Streams streams_;
  std::vector<Fd> commands_ends_;
  std::vector<Flow> outputs_;
  Flow keys_;
  std::optional<termios> modes_to_restore_;
  int write_error_ = 0;
  Bytes read_after_end_ = 0;
  bool has_ended_ = false;
  bool saw_interrupt_key_ = false;
};

}  // namespace sbx
