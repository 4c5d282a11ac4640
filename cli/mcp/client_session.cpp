#include "cli/mcp/client_session.hpp"

#include <algorithm>
#include <cctype>

#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/session/sessions.hpp"

namespace sbx::mcp {

void ClientSession::introduce(const Json& info) {
  constexpr std::size_t longest_name = 100, longest_stem = 24;
  if (!name_.empty()) return;
  client_name_ = info.is_object() ? to_utf8(text_field(info, "name").substr(0, longest_name)) : "";
  std::string stem = to_lower(client_name_.substr(0, longest_stem));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  name_ = cat("mcp-", stem, stem.empty() ? "" : "-", random_hex(4));
}

void ClientSession::label(RunRequest& request) const {
  request.session = name_;
  if (!client_name_.empty()) request.tags["client"] = client_name_;
}

void ClientSession::share(RunRequest& request, const ServerContext& context) {
  label(request);
  request.shares_sandbox = context.has_shared_sandboxes();
  if (!request.shares_sandbox || (closer && !closer->has_ended())) return;
  closer = std::make_shared<Process>(RunStreams::pipes({}, false), 0, [&](RunDriver& driver) {
    const InterruptibleSleep waiter(&driver);
    while (waiter.sleep(std::chrono::hours(1))) continue;
    end_session(context.caller().state_dir, context.place().workspace, name_);
    return "{}";
  });
}

}  // namespace sbx::mcp
