#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/model/policy.hpp"
#include "core/redact/spans.hpp"
#include "core/sys/caller.hpp"

namespace re2 {
class RE2;
}

namespace sbx {

inline constexpr std::string_view redaction_mark = "[REDACTED]";

// Text that has been through the redactor. Nothing else can make one.
class Redacted {
 public:
  const std::string& bytes() const { return bytes_; }

 private:
  friend class Redactor;
  friend class StreamRedactor;
  explicit Redacted(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

// Replaces each secret with the mark and leaves the rest as it is.
class Redactor {
 public:
  // PATTERNS are RE2 regular expressions. Throws for one that is not valid.
  Redactor(const Environment& environment, const SettingList& patterns);
  ~Redactor();

  // A secret that no variable's name gives away.
  void learn(const std::string& value);
  // The variables that a run is given: those that are secret by their names or their looks.
  void learn_given(const Environment& variables);
  // A secret that its surroundings give away here may turn up later without them.
  void learn_within(std::string_view text);

  Redacted text(std::string_view text) const;
  // For text that may be a program, and must then come back as it is: a telling name is not enough.
  Redacted source_code(std::string_view text) const;
  // Whether TEXT holds a value that was learned, or a private key, of which a part would not be recognised.
  bool knows_secret_in(std::string_view text) const;
  // The length of the longest end of TEXT that is the start of one of the caller's values.
  std::size_t unfinished_value_in(std::string_view text) const;
  // A word may be a secret because of those before it, as after --password.
  std::vector<Redacted> words(const Strings& argv) const;
  std::vector<Redacted> each(const Strings& texts) const;
  // VALUE, which may be a secret because of its NAME.
  Redacted value_of(std::string_view name, std::string_view value) const;

 private:
  friend class StreamRedactor;

  // Each gives spans in order and apart from each other. Only the last looks for the caller's values.
  Spans recognised_in(std::string_view text) const;
  Spans recognised_in_plain(std::string_view text) const;
  Spans secrets_in(std::string_view text) const;

  Strings known_values_;
  std::vector<std::unique_ptr<re2::RE2>> patterns_;
};

}  // namespace sbx
