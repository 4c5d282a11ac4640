#pragma once

#include "core/model/verdict.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

// A verdict often ends up in a CI log or with an agent. Its reasons, too, may quote the command.
inline Verdict without_secrets(Verdict verdict, const Redactor& redactor) {
  const auto redact = [&redactor](std::string& text) { text = redactor.text(text).bytes(); };
  for (Finding& finding : verdict.findings) {
    redact(finding.text);
    redact(finding.reason);
  }
  for (std::string& program : verdict.programs) redact(program);
  redact(verdict.ruling.reason);
  return verdict;
}

}  // namespace sbx
