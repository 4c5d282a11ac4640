#pragma once

#include "core/audit/event.hpp"
#include "core/model/denial.hpp"
#include "core/model/events.hpp"
#include "core/model/outcome.hpp"
#include "core/model/verdict.hpp"

// The fields of a run's events, as sbx-audit(5) lists them.
namespace sbx {

// A linker's arguments can run to megabytes.
inline constexpr std::size_t most_recorded_argument_bytes = 64 << 10;

Event facts_event(Literal type, const RunFacts& facts, const Redactor& redactor);
// Fields that do not apply are left out; the run record shows them as null.
void add_end(Event& event, const RunEnd& end, const Redactor& redactor);
// With the facts, so that the log says what was approved even if sbx gets no further.
Event approval_event(const RunFacts& facts, bool granted, std::string_view by, const Redactor& redactor);

// The answer to REQUEST, which a nested program has raised.
Event exec_approval_event(const std::string& run, const ExecCall& call, bool granted,
                          const std::string& request, const Redactor& redactor);
// REFUSAL is null for a program that may run.
Event exec_event(const std::string& run, const ExecCall& call, Risk risk, const Ruling* refusal,
                 const Redactor& redactor);
Event exec_denial_event(const std::string& run, const ExecCall& call, const Ruling& refusal,
                        const Redactor& redactor);
Event net_event(const std::string& run, const NetEvent& connection, const Redactor& redactor);
Event http_event(const std::string& run, const HttpEvent& request, const Redactor& redactor);
HttpEvent request_in(const Json& event);
NetEvent connection_in(const Json& event);
// BY is as a run's approver, or "allow". REQUEST may be empty.
Event host_approval_event(const std::string& run, const HostAnswer& answer, std::string_view by,
                          const std::string& request, const Redactor& redactor);
Event file_event(const std::string& run, std::string_view action, const std::string& path,
                 const Strings& keys, const Redactor& redactor);
Event change_event(const std::string& run, const FileChange& change, const Redactor& redactor);
FileChange change_in(const Json& event);
Event explanation_event(const std::string& run, const Explanation& explanation, const Redactor& redactor);

}  // namespace sbx
