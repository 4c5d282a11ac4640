#pragma once

#include <string>
#include <string_view>
#include <vector>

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

// Each is one line of JSON, with its newline.

std::string verdict_as_json(const Verdict& verdict);
// For input that could not be judged. It has a verdict's fields too, and denies.
std::string failure_as_json(std::string_view message);

// SOURCE made printable, with carets under PARTS. Lines are folded to WIDTH so that the carets stay in
// place, and of a long text only the marked rows are shown.
std::string marked_excerpt(std::string_view source, const std::vector<TextRange>& parts, std::size_t width);

// For people. SOURCE is the text that the verdict's ranges refer to.
std::string verdict_as_text(const Verdict& verdict, std::string_view source);

}  // namespace sbx
